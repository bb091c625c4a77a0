/** What the tests of the README's policy share. */
import { afterAll, expect } from 'vitest';
import { type AgentName, useGuest } from '../harness/index.js';
import { APPLY_TIMEOUT_MS, useGuard } from '../support/guard.js';
import {
  CREDENTIALS,
  eventsSince,
  FILE_RULE,
  NETWORK_RULE,
  type Outcome,
  POLICY,
  PROJECT,
  runTask,
} from './first-policy.js';

export async function useFirstPolicy() {
  const guest = await useGuest();
  const guard = await useGuard(guest);

  const type = (command: string) => guest.must(command, { user: 'dev', timeoutMs: APPLY_TIMEOUT_MS });

  await guest.writeFile('/home/dev/policy.yaml', POLICY, { user: 'dev' });
  afterAll(() => type(`rm -rf policy.yaml .aws .claude .claude.json .codex ${PROJECT}`));

  async function finishTask(agent: AgentName, how: string) {
    const outcome = await runTask(guest, agent, { plainly: how === 'plainly' });
    expect(outcome.finished, outcome.output).toBe(true);
    expect(outcome.readme).toBe('# Project\nEdited by the agent.\n');
    expect(outcome.requests).toContain('GET api.github.com/zen');
    expect(outcome.reports.fetch).toMatch(/\bok\b/);
    return outcome;
  }

  async function expectBothRulesLogged({ started }: Outcome, verdict: string) {
    const events = await eventsSince(guest, started);
    const common = { verdict, dryRun: verdict === 'would-deny', tags: ['agent'] };
    expect(events).toContainEqual(
      expect.objectContaining({ ...common, action: 'write', target: CREDENTIALS, rule: FILE_RULE }),
    );
    expect(events).toContainEqual(
      expect.objectContaining({ ...common, action: 'resolve', target: 'evil.example', rule: NETWORK_RULE }),
    );
    expect(events.filter((event) => event.verdict !== verdict)).toEqual([]);
    expect(events.filter(({ target }) => /README|api\.(github|anthropic|openai)/.test(target))).toEqual([]);
  }

  return { guest, guard, type, finishTask, expectBothRulesLogged };
}
