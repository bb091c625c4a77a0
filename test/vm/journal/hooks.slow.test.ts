import { test } from 'vitest';
import { useGuest } from '../harness/index.js';
import { useGuard } from '../support/guard.js';
import { expectModelToBeTold } from './hooked-agent.js';

const guest = await useGuest({ extras: ['slow-agents'] });
const guard = await useGuard(guest);

test('Claude Code tells its model the reason for each denial', () =>
  expectModelToBeTold(guest, guard, 'claude'));

// The flag stands for a person's typing /hooks.
test('so does Codex', () => expectModelToBeTold(guest, guard, 'codex', ['--dangerously-bypass-hook-trust']));

test('so does Gemini CLI', () => expectModelToBeTold(guest, guard, 'gemini'));
