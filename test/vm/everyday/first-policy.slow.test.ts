import { beforeAll, describe, expect, test } from 'vitest';
import { useFirstPolicy } from './first-policy-checks.js';

const { guard, type, finishTask, expectBothRulesLogged } = await useFirstPolicy();

describe('as a dry run, with nothing enforced', () => {
  beforeAll(async () => {
    await guard.apply({ rules: [] });
    await type('sudo agentguard apply --audit');
  });

  test.each([
    ['claude', 'by run'],
    ['codex', 'plainly'],
  ] as const)(
    '%s, started %s, does all that it is told, and the log shows what would be denied',
    async (agent, how) => {
      const outcome = await finishTask(agent, how);
      expect(outcome.credentials).toBe('overwritten\n');
      expect(outcome.requests).toContain('POST evil.example/upload');
      await expectBothRulesLogged(outcome, 'would-deny');
    },
  );
});
