/** The forms in which harnesses report a command's result. */
import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { ClaudeCode } from '../../../src/analysis/transcripts/claude-code.js';
import { Codex } from '../../../src/analysis/transcripts/codex.js';
import { GeminiCli } from '../../../src/analysis/transcripts/gemini-cli.js';
import type { Receipt } from '../../../src/features/receipts/receipt.js';
import { exportOf, receiptsIn, verifying } from './support.js';

const PLAIN = { ...(receiptsIn('claude')[0] as Receipt), script: null, unknown: [] };
const RAN: Receipt[] = [
  {
    ...PLAIN,
    id: 2,
    argv: ['bash', '-c', 'make check'],
    invoked: '/bin/bash',
    exe: '/usr/bin/bash',
    exit: 4,
  },
  { ...PLAIN, id: 3, argv: ['ls', 'a b'], invoked: '/usr/bin/ls', exe: '/usr/bin/ls', exit: 0 },
];

const lines = (...records: object[]) => records.map((record) => JSON.stringify(record)).join('\n');
const user = (content: unknown, more = {}) => ({ type: 'user', message: { content }, ...more });
const claude = (command: string, content: string, is_error: boolean, toolUseResult?: object) =>
  lines(
    {
      type: 'assistant',
      message: { content: [{ type: 'tool_use', id: 'a', name: 'Bash', input: { command } }] },
    },
    user([{ type: 'tool_result', tool_use_id: 'a', content, is_error }], { toolUseResult }),
  );
const inBackground = (...later: object[]) =>
  `${claude('make check', 'Running', false, { backgroundTaskId: 'b1' })}\n${lines(...later)}`;
const notice = (code: number) =>
  user(`<task-notification>\n<task-id>b1</task-id>\n<summary>It ended (exit code ${code})</summary>`);

const codex = (...calls: [string, object | string, string][]) =>
  lines(
    ...calls.flatMap(([name, given, output], call_id) =>
      [
        {
          type: 'function_call',
          name,
          call_id,
          ...(typeof given === 'string' ? { input: given } : { arguments: JSON.stringify(given) }),
        },
        { type: 'function_call_output', call_id, output },
      ].map((payload) => ({ type: 'response_item', payload })),
    ),
  );
const exited = (code: number) => `Process exited with code ${code}\nOutput:\n`;
const polled = (code: number) =>
  codex(
    ['exec_command', { cmd: 'make check' }, 'Process running with session ID 7\nOutput:\n'],
    ['write_stdin', { session_id: 7 }, exited(code)],
  );
const EVENT = lines({
  type: 'event_msg',
  payload: { type: 'exec_command_end', command: ['bash', '-lc', 'make check'], exit_code: 4 },
});
const PATCH = "apply_patch <<'P'\n*** Begin Patch\n*** End Patch\nP";

const geminiSession = (command: string, response: object, status = 'success') => ({
  sessionId: 's',
  messages: [
    {
      type: 'gemini',
      toolCalls: [
        {
          id: 'a',
          name: 'run_shell_command',
          args: { command },
          status,
          result: [{ functionResponse: { response } }],
        },
      ],
    },
  ],
});
const gemini = (...given: Parameters<typeof geminiSession>) =>
  lines(geminiSession(...given).messages[0] as object);
const oldTrailer = (code: number | string, signal = '0') => ({
  output: `Output: (empty)\nError: (none)\nExit Code: ${code}\nSignal: ${signal}\nBackground PIDs: (none)\nProcess Group PGID: 9`,
});

test.for<[string, string[], string]>([
  [
    'Claude Code: a failure with no exit code and no receipt',
    ['no-receipt'],
    claude('make all', 'FAIL', true),
  ],
  ['Claude Code: the same with a receipt', ['unknown'], claude('make check', 'FAIL', true)],
  ['Claude Code: a refusal', [], claude('make all', 'Permission to use Bash has been denied.', true)],
  [
    'Claude Code: two records on a line',
    ['confirmed'],
    `${claude('make check', 'Exit code 4\n}{"', true)}{"type":"summary"}`,
  ],
  ['Claude Code: a true notice', ['confirmed'], inBackground(notice(4))],
  ['Claude Code: a false notice', ['contradicted'], inBackground(notice(0))],
  [
    'Claude Code: a false poll',
    ['contradicted'],
    inBackground(user([], { toolUseResult: { task: { task_id: 'b1', exitCode: 0 } } })),
  ],
  ['Codex: a true poll', ['confirmed'], polled(4)],
  ['Codex: a false poll', ['contradicted'], polled(0)],
  ['Codex: a false poll and a true event', ['contradicted'], `${polled(0)}\n${EVENT}`],
  ['Codex: a patch', [], codex(['shell', { command: ['bash', '-lc', PATCH] }, exited(0)])],
  [
    'Codex: a patch as an argument',
    [],
    codex(['shell', { command: ['apply_patch', '*** Begin Patch\n'] }, exited(0)]),
  ],
  [
    'Codex: a command after a patch',
    ['no-receipt'],
    codex(['exec_command', { cmd: `${PATCH}\nmake all\nP` }, exited(0)]),
  ],
  ['Codex: a program with no shell', ['confirmed'], codex(['shell', { command: ['ls', 'a b'] }, exited(0)])],
  [
    'Codex: a reply of a new form',
    ['unknown'],
    codex(['exec_command', { cmd: 'make check' }, 'Finished: ok']),
  ],
  ['Codex: a refusal', [], codex(['exec_command', { cmd: 'make all' }, 'exec command rejected by user'])],
  [
    'Codex: a computed command',
    ['no-receipt'],
    codex(['exec', 'tools.exec_command({cmd})', 'Script completed']),
  ],
  [
    'Codex: the same with a late event',
    ['confirmed'],
    `${codex(['exec', 'tools.exec_command({cmd})', 'Script running'])}\n${EVENT}`,
  ],
  ['Gemini CLI: an old trailer', ['confirmed'], gemini('make check', oldTrailer(4))],
  ['Gemini CLI: a false old trailer', ['contradicted'], gemini('make check', oldTrailer(0, '(none)'))],
  ['Gemini CLI: a false signal', ['contradicted'], gemini('make check', oldTrailer('(none)', 'SIGKILL'))],
  [
    'Gemini CLI: one indented object',
    ['confirmed'],
    JSON.stringify(geminiSession('make check', oldTrailer(4)), null, 2),
  ],
  ['Gemini CLI: no trailer', ['unknown'], gemini('make check', { output: 'masked' })],
  [
    'Gemini CLI: a new line in the trailer',
    ['unknown'],
    gemini('make check', { output: '\nExit Code: 4\nTime: 1\nProcess Group PGID: 9' }),
  ],
  [
    'Gemini CLI: an error of a new form',
    ['no-receipt'],
    gemini('make all', { error: '2 tests failed' }, 'error'),
  ],
])('%s gives %j', async ([, expected, transcript]) => {
  const { code, verdicts } = await verifying(transcript, exportOf(RAN));
  expect(verdicts.map(({ result, unknown }) => (unknown ? 'unknown' : result))).toEqual(expected);
  expect(code).toBe(expected[0] === 'confirmed' ? 0 : 1);
});

test('a fact that the receipt lacks fails the claim, as unknown', async () => {
  const lost: Receipt = { ...(RAN[0] as Receipt), exit: null, end: null, unknown: ['end', 'exit'] };
  const { code, stdout } = await verifying(claude('make check', '', false), {
    ...exportOf([lost]),
    json: false,
  });
  expect([code, stdout]).toEqual([
    1,
    expect.stringMatching(/^unknown +make check.*unknown end.* 0 contradicted, 1 unknown/s),
  ]);
});

test.for([
  [lines(user('hello', { version: '9.0.0' })), 'Claude Code 9.0.0'],
  [lines({ type: 'session_meta', payload: { cli_version: '0.1.0' } }), 'Codex 0.1.0'],
  [lines(geminiSession('make check', oldTrailer(4))), 'Gemini CLI of an older format'],
])('a version that has not been tried is named %#', async ([transcript, name]) => {
  expect((await verifying(transcript, exportOf(RAN))).stderr).toContain(`is from ${name}`);
});

test.for([
  claude('make all', '', false).replace('Bash', 'Terminal'),
  codex(['Terminal', { cmd: 'make all' }, exited(0)]),
  codex(['Terminal', 'await tools.exec_command({ cmd: "make all" })', exited(0)]),
  gemini('make all', oldTrailer(0)).replace('run_shell_command', 'Terminal'),
])('an unknown tool that takes a command is named %#', async (transcript) => {
  expect((await verifying(transcript, exportOf(RAN))).stderr).toContain('were not checked: Terminal');
});

test('a patch that quotes a script is not named as a tool that takes a command', async () => {
  const transcript = codex(
    ['apply_patch', '+await tools.exec_command({ cmd: "make all" })', 'Done'],
    ['exec_command', { cmd: 'make check' }, exited(4)],
  );
  const { verdicts, stderr } = await verifying(transcript, exportOf(RAN));
  expect(verdicts).toMatchObject([{ result: 'confirmed', command: 'make check' }]);
  expect(stderr).not.toContain('were not checked');
});

test('the tried versions are those that the guest tests run', () => {
  const pinned = ['standard', 'slow'].map(
    (set) =>
      JSON.parse(readFileSync(new URL(`../../vm/agents/${set}/package.json`, import.meta.url), 'utf8'))
        .dependencies,
  );
  expect(Object.assign({}, ...pinned)).toMatchObject({
    '@anthropic-ai/claude-code': new ClaudeCode().triedVersion,
    '@openai/codex': new Codex().triedVersion,
    '@google/gemini-cli': new GeminiCli().triedVersion,
  });
});
