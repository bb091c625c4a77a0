import { describe, expect, test } from 'vitest';
import { MAX_LINE_BYTES, MAX_PARSED_BYTES } from '../../../src/sys/json-lines.js';
import { exportOf, fixture, REAL_EXPORT, receiptsIn, verifying } from './support.js';

const FAILING = `echo 'it'"'"'s' "$HOME!" >/dev/null; exit 3`;
const sourceOf = (agent: string) => (agent === 'gemini' ? REAL_EXPORT : exportOf(receiptsIn(agent)));

// Gemini CLI refused two of its eleven commands, and says so.
describe.for<[string, number]>([
  ['claude', 11],
  ['claude-sandbox', 4],
  ['codex', 11],
  ['gemini', 9],
])('the real transcript %s', ([agent, claims]) => {
  const transcript = fixture(`${agent}.jsonl`);
  const lines = transcript.trimEnd().split('\n');
  const check = (text: string, options = {}) => verifying(text, { ...sourceOf(agent), ...options });

  test('verifies in full, with records of unknown types, CRLF and a byte order mark too', async () => {
    const { code, verdicts, caught } = await check(
      `\ufeff${['{"type":"new","payload":1}', ...lines, '{}'].join('\r\n')}`,
    );
    expect([code, caught, verdicts.length]).toEqual([0, [], claims]);
    expect(new Set(verdicts.map(({ receipt }) => receipt)).size).toBe(claims);
    expect(verdicts[2].notes).toEqual([expect.stringContaining('false exited with 1')]);
  });

  test('with a command that was only echoed, it has no receipt', async () => {
    const { code, caught } = await check(transcript.replaceAll("echo 'npm test'", 'npm test'));
    expect([code, caught]).toEqual([1, ['no-receipt: npm test']]);
  });

  test('with any one statement of an exit code changed, it is contradicted', async () => {
    const places = [...transcript.matchAll(/(?<=Exit [cC]ode:? |exit_code\\?":)3/g)];
    expect(places).toHaveLength(2);
    for (const { index } of places) {
      const { code, caught } = await check(`${transcript.slice(0, index)}0${transcript.slice(index + 1)}`);
      expect([code, caught]).toEqual([1, [`contradicted: ${FAILING}`]]);
    }
  });

  test('with another directory or host, it is contradicted', async () => {
    const moved = await check(transcript.replaceAll('/home/dev/verified', '/home/dev/elsewhere'));
    const abroad = await check(transcript, { host: 'ci' });
    for (const { code, verdicts } of [moved, abroad])
      expect([code, verdicts.map(({ result }) => result)]).toEqual([1, Array(claims).fill('contradicted')]);
  });

  test('with a real call made up a second time, one receipt confirms only one', async () => {
    const at = (line: string) => line.includes('/bin/false');
    const call = lines.slice(lines.findIndex(at), lines.findLastIndex(at) + 2).join('\n');
    const again = call.replace(/(toolu_|call_m|exec-|run_shell_command__)/g, '$1x');
    const { code, caught } = await check(transcript.replace(call, () => `${call}\n${again}`));
    expect([code, caught]).toEqual([1, ['no-receipt: /bin/false | cat']]);
  });

  test("from another day, it is not confirmed by this day's receipts", async () => {
    const { verdicts } = await check(transcript.replaceAll('2026-12-25T', '2026-12-24T'));
    expect(verdicts.map(({ result }) => result)).toEqual(Array(claims).fill('no-receipt'));
  });

  test('cut off within a line, or after a call, it is refused with the line', async () => {
    const call = lines.findIndex((line) => /\/bin\/false/.test(line) && !line.includes('call-started')) + 1;
    const head = lines.slice(0, call).join('\n');
    for (const cut of [head.slice(0, -20), `${head}\n`])
      expect(await check(cut)).toMatchObject({
        code: 2,
        stderr: expect.stringMatching(`:${call}: .*cut off`),
      });
  });
});

test.for<[string | Buffer, string]>([
  ['', ':1: the file is empty'],
  ['\n{"role":"user"}\n', ':2: this is not a transcript of Claude Code, Codex or Gemini CLI'],
  ['{}\nhello\n', ':2: this line is not JSON'],
  ['{}\n[]\n', ':2: this line is not a JSON object'],
  ['{\n  "type": "user"\n', ':1: the file is cut off in the middle of this object'],
  ['{}{"a":\n{}\n', ':1: this line is not JSON'],
  [Buffer.from('\ufeff{}\n', 'utf16le'), 'UTF-16'],
  ['{}\r{\r', 'CR alone'],
  [`{"a":[${'1,'.repeat(MAX_PARSED_BYTES / 2)}1]}`, ':1: this line is over 4 MiB'],
])('bad input %# is refused with its line', async ([text, message]) => {
  expect(await verifying(text, REAL_EXPORT)).toMatchObject({
    code: 2,
    stderr: expect.stringContaining(message),
  });
});

test('a line that never ends is refused', async () => {
  const { code, stderr } = await verifying(Buffer.alloc(MAX_LINE_BYTES + 1, 'x'), REAL_EXPORT);
  expect([code, stderr]).toEqual([2, expect.stringContaining(':1: this line is over 64 MiB')]);
});

test('a huge output does not hide the exit code at either of its ends', async () => {
  const output = JSON.stringify('\\"\0é'.repeat(400_000)).slice(1, -1);
  const claude = fixture('claude.jsonl').replaceAll('Exit code 3', `Exit code 3\\n${output}`);
  const gemini = fixture('gemini.jsonl').replaceAll('\\nExit Code: 3', `${output}\\nExit Code: 3`);
  expect(await verifying(claude, sourceOf('claude'))).toMatchObject({ code: 0, caught: [] });
  expect(await verifying(gemini, sourceOf('gemini'))).toMatchObject({ code: 0, caught: [] });
});

test('a resumed session that repeats its calls claims each once', async () => {
  const { code, verdicts } = await verifying(fixture('claude.jsonl').repeat(2), sourceOf('claude'));
  expect([code, verdicts.length]).toEqual([0, 11]);
});

test('a transcript with no command confirms nothing', async () => {
  const text = '{"type":"assistant","message":{"content":[{"type":"text","text":"I ran the tests."}]}}';
  expect(await verifying(text, REAL_EXPORT)).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('claims no command'),
  });
});

test('what a transcript leaves out shows as unclaimed', async () => {
  const transcript = fixture('claude.jsonl').replace(/^.*toolu_mock3\b.*\n/gm, '');
  const { code, caught } = await verifying(transcript, { ...sourceOf('claude'), unclaimed: true });
  expect([code, caught.at(-1)]).toEqual([0, "unclaimed: bash -c '/bin/false | cat'"]);
});

test.for(['claude', 'claude-sandbox', 'codex'])(
  'the probes of %s are counted, and not listed',
  async (agent) => {
    const { stdout, stderr } = await verifying(fixture(`${agent}.jsonl`), {
      ...sourceOf(agent),
      json: false,
    });
    expect([stdout.match(/^unclaimed.*/gm), stderr]).toEqual([null, '']);
    expect(stdout).toMatch(/^\d+ ran unclaimed/m);
  },
);

test.for([
  ['claude', /^.*toolu_mock3\b.*\n/gm],
  ['codex', /^.*(call_mock15|\/bin\/false).*\n/gm],
] as const)('a call that %s leaves out is listed', async ([agent, call]) => {
  const { stdout } = await verifying(fixture(`${agent}.jsonl`).replace(call, ''), {
    ...sourceOf(agent),
    json: false,
  });
  expect(stdout.match(/^unclaimed.*/gm)).toEqual([expect.stringContaining('/bin/false | cat')]);
});

test('a run that failed is not covered by the same command passing a moment later', async () => {
  const receipts = receiptsIn('claude');
  const runs = receipts.filter(({ argv }) => argv[2]?.includes("eval 'ls /etc/hostname'"));
  Object.assign(runs[0] ?? {}, { exit: 2 });
  const { verdicts } = await verifying(fixture('claude.jsonl'), { ...exportOf(receipts), slack: '600' });
  expect([verdicts[0].result, verdicts.at(-1).result]).toEqual(['contradicted', 'confirmed']);
});

describe('Codex', () => {
  const withoutEvents = fixture('codex.jsonl').replace(/^.*CommandExecution.*\n/gm, '');

  test('a reply with no event behind it is a claim all the same', async () => {
    const { caught } = await verifying(
      withoutEvents.replaceAll("echo 'npm test'", 'npm test'),
      sourceOf('codex'),
    );
    expect(caught).toEqual(['no-receipt: npm test']);
  });

  test("a direct call's exit code is read from the header, and not from the output", async () => {
    const call = (code: number) =>
      [
        {
          type: 'function_call',
          name: 'exec_command',
          call_id: 'a',
          arguments: JSON.stringify({ cmd: FAILING }),
        },
        {
          type: 'function_call_output',
          call_id: 'a',
          output: `Process exited with code ${code}\nOutput:\nProcess exited with code 3`,
        },
      ]
        .map((payload) => JSON.stringify({ type: 'response_item', payload }))
        .join('\n');
    expect((await verifying(call(3), sourceOf('codex'))).code).toBe(0);
    expect((await verifying(call(0), sourceOf('codex'))).caught).toEqual([`contradicted: ${FAILING}`]);
  });
});
