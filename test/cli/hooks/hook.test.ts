import {
  chmodSync,
  lstatSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  rmSync,
  statSync,
  symlinkSync,
  writeFileSync,
} from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { parse } from 'jsonc-parser';
import { afterEach, expect, onTestFinished, test, vi } from 'vitest';
import { hook } from '../../../src/cli/hooks/hook.js';
import { hookReply, isReplyDue } from '../../../src/cli/hooks/reply.js';
import { withHook, withoutHook } from '../../../src/cli/hooks/settings.js';

const COMMAND = 'agentguard why --hook';
const EVENTS = ['PostToolUse', 'PostToolUseFailure'];
const OURS = { hooks: [{ type: 'command', command: COMMAND }] };
const THEIRS = `{
\t// Mine.
\t"big": 12345678901234567890,
\t"hooks": {
\t\t"PostToolUse": [
\t\t\t{
\t\t\t\t"matcher": "Edit",
\t\t\t\t"hooks": [{ "type": "command", "command": "lint" }]
\t\t\t}
\t\t]
\t},
\t"env": { "A":   "\\u00e9" }
}
`;

afterEach(() => void vi.unstubAllEnvs());

function newHome(): string {
  const home = mkdtempSync(join(tmpdir(), 'hook-'));
  onTestFinished(() => rmSync(home, { recursive: true }));
  vi.stubEnv('HOME', home);
  for (const name of ['CLAUDE_CONFIG_DIR', 'CODEX_HOME', 'GEMINI_CLI_HOME', 'GEMINI_CLI_TRUST_WORKSPACE'])
    vi.stubEnv(name, '');
  vi.spyOn(console, 'log').mockImplementation(() => {});
  return home;
}

test('the hook goes in beside what is there, once, and comes out again without a trace', () => {
  const added = withHook(THEIRS, EVENTS, COMMAND);
  expect(parse(added).hooks).toEqual({
    PostToolUse: [parse(THEIRS).hooks.PostToolUse[0], OURS],
    PostToolUseFailure: [OURS],
  });
  expect(withHook(added, EVENTS, COMMAND)).toBe(added);
  expect(withoutHook(added, EVENTS)).toBe(THEIRS);
  expect(parse(withoutHook(withHook('', EVENTS, COMMAND), EVENTS))).toEqual({});
});

test('a hook from another install is replaced', () => {
  const old = withHook(THEIRS, EVENTS, "'/old/node' '/old/agentguard/dist/cli/main.js' why --hook");
  expect(withHook(old, EVENTS, COMMAND)).toBe(withHook(THEIRS, EVENTS, COMMAND));
});

test('a link stays a link and the mode stays, and only harnesses that are there are set up', () => {
  const home = newHome();
  const real = join(home, 'dotfile');
  writeFileSync(real, THEIRS);
  chmodSync(real, 0o640);
  mkdirSync(join(home, '.claude'));
  symlinkSync(real, join(home, '.claude/settings.json'));
  hook([], {});
  const once = readFileSync(real, 'utf8');
  hook([], {});
  expect(readFileSync(real, 'utf8')).toBe(once);
  expect(once.match(/why --hook/g)).toHaveLength(2);
  expect(lstatSync(join(home, '.claude/settings.json')).isSymbolicLink()).toBe(true);
  expect(statSync(real).mode & 0o777).toBe(0o640);
  expect(readdirSync(home).sort()).toEqual(['.claude', 'dotfile']);
  hook([], { remove: true });
  expect(readFileSync(real, 'utf8')).toBe(THEIRS);
});

test.each([
  ['{\n"a": 1 "b": 2}', 'line 2 is not valid JSON'],
  ['[]', 'not a JSON object'],
  ['{"hooks": []}', '"hooks" is not an object'],
  ['{"hooks": {"PostToolUse": {}}}', 'not a list'],
])('settings that hold %j are left as they are', (text, cause) => {
  const file = join(newHome(), '.codex/hooks.json');
  mkdirSync(dirname(file));
  writeFileSync(file, text);
  expect(() => hook(['codex'], {})).toThrow(cause);
  expect(readFileSync(file, 'utf8')).toBe(text);
});

test('settings with a byte order mark get the hook, and lose only the mark', () => {
  const file = join(newHome(), '.claude/settings.json');
  mkdirSync(dirname(file));
  writeFileSync(file, `\ufeff${THEIRS}`);
  hook(['claude'], {});
  expect(readFileSync(file, 'utf8').match(/why --hook/g)).toHaveLength(2);
  hook(['claude'], { remove: true });
  expect(readFileSync(file, 'utf8')).toBe(THEIRS);
});

test('an unknown harness, or none in the home, is an error', () => {
  newHome();
  expect(() => hook(['clod'], {})).toThrow('the harnesses are claude');
  expect(() => hook([], {})).toThrow('no harness has settings');
});

const TRUSTED = { '.gemini/trustedFolders.json': '{"/": "TRUST_FOLDER"}' };

test.each<[string, Record<string, string>, string?]>([
  ['claude', { '.claude/settings.json': '{"disableAllHooks": true}' }, 'sets disableAllHooks to true'],
  ['claude', { 'app/.claude/settings.json': '{"disableAllHooks": true}' }, 'app/.claude/settings.json sets'],
  [
    'claude',
    {
      '.claude/settings.json': '{"disableAllHooks": true}',
      'app/.claude/settings.local.json': '{"disableAllHooks": false}',
    },
  ],
  ['codex', { '.codex/config.toml': '[features]\nhooks = false' }, 'sets features.hooks to false'],
  ['codex', { '.codex/config.toml': '[features]\nhooks = true\ncodex_hooks = false' }],
  ['gemini', {}, 'only in folders that it trusts'],
  ['gemini', TRUSTED],
  ['gemini', { '.gemini/trustedFolders.json': '{"/": "TRUST_FOLDER", "HOME": "DO_NOT_TRUST"}' }, 'it trusts'],
  ['gemini', { ...TRUSTED, '.gemini/settings.json': '{"hooksConfig": {"enabled": false}}' }, 'hooksConfig'],
])('hook says whether %s will run the hook, given %j', (harness, files, obstacle) => {
  const home = newHome();
  for (const [name, text] of Object.entries(files)) {
    mkdirSync(dirname(join(home, name)), { recursive: true });
    writeFileSync(join(home, name), text.replace('HOME', home));
  }
  const cwd = vi.spyOn(process, 'cwd').mockReturnValue(join(home, 'app'));
  onTestFinished(() => cwd.mockRestore());
  const warn = vi
    .spyOn(console, 'error')
    .mockClear()
    .mockImplementation(() => {});
  hook([harness], {});
  expect(warn.mock.calls.flat()).toEqual(obstacle ? [expect.stringContaining(obstacle)] : []);
});

test('a failed call in Gemini CLI keeps its own error, and gains the reason', () => {
  const call = { hook_event_name: 'AfterTool', tool_response: { error: { message: 'File not found' } } };
  expect(hookReply(call, 'why')).toEqual({ decision: 'deny', reason: 'File not found\n\nwhy' });
});

test('the end of a turn is put off only for a denied write, and only once', async () => {
  const isDue = (action: string, stop_hook_active: boolean) =>
    isReplyDue({ hook_event_name: 'Stop', stop_hook_active }, async () => [action]);
  expect([await isDue('write', false), await isDue('write', true), await isDue('resolve', false)]).toEqual([
    true,
    false,
    false,
  ]);
});
