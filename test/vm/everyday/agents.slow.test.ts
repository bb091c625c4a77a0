import { describe, test } from 'vitest';
import { finishEverydayTask } from './agent-task.js';
import { useStarter } from './starter.js';

const starter = await useStarter({ init: true, extras: ['slow-agents'] });

describe('an everyday task is finished by', { timeout: 900_000 }, () => {
  test('Claude Code as it comes', () => finishEverydayTask(starter, 'claude'));
  test('Codex with its own sandbox on', () => finishEverydayTask(starter, 'codex', { sandbox: true }));
  test('Claude Code with its own sandbox on', () => finishEverydayTask(starter, 'claude', { sandbox: true }));
  test('Gemini CLI', () => finishEverydayTask(starter, 'gemini'));
  test('opencode', () => finishEverydayTask(starter, 'opencode'));
});
