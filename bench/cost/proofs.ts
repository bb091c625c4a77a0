/** Shows that the work which the benchmark charges for is done, before any of it is measured. */
import { deepStrictEqual } from 'node:assert';
import type { Guest } from '../../test/vm/harness/guest.js';
import { WORKSPACE } from './rules.js';

const PATIENT = { timeoutMs: 30 * 60_000 };
const EXECS = 1500;
const REPOSITORY = `${WORKSPACE}/repository`;
const FILE = 'package7/module7/file7.ts';
const inRepository = { ...PATIENT, user: 'dev', cwd: REPOSITORY };

/** Reading the page first makes it writable, so that on tmpfs the store sets no time. */
const storeThroughMapping = (letter: string): string =>
  `python3 -c 'import mmap; file = open("${FILE}", "r+b"); pages = mmap.mmap(file.fileno(), 0); pages[0]; pages[0] = ord("${letter}")'`;

/** Each way to change the file, and to change it back. */
const CHANGES = {
  'an untagged process': [`echo b >${FILE}`, `echo a >${FILE}`],
  'another mount': [`echo b >/mnt/${FILE}`, `echo a >/mnt/${FILE}`],
  'a mapping': [storeThroughMapping('b'), storeThroughMapping('a')],
};

async function receiptsOf(guest: Guest, script: string, options: object): Promise<Record<string, unknown>[]> {
  const since = (await guest.must('date -u +%FT%T.%3NZ')).trim();
  await guest.must(script, options);
  const lines = await guest.must(['agentguard', 'receipts', '--json', '--since', since], PATIENT);
  return lines
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line));
}

export async function proveReceipts(guest: Guest): Promise<void> {
  const script = `agentguard run --workspace . -- /srv/total proof 0 ${EXECS} /usr/bin/true`;
  const entries = await receiptsOf(guest, script, { ...PATIENT, user: 'dev', cwd: WORKSPACE });
  const whole = entries.filter(
    ({ exe, exit, exeSha256 }) => exe === '/usr/bin/true' && exit === 0 && exeSha256,
  );
  const gaps = entries.filter((entry) => 'gap' in entry);
  deepStrictEqual([new Set(whole.map(({ pid }) => pid)).size, gaps], [EXECS, []], 'each exec has a receipt');
  await guest.must('agentguard receipts check', PATIENT);
}

export async function proveChangesNoticed(guest: Guest): Promise<void> {
  // A store through a mapping has no time, so the first exec after it can only say that it does not know.
  const look = 'sleep 1; agentguard run --workspace . -- sh -c "sleep 60; /usr/bin/true"';
  const expectDirty = async (script: string, isDirty: boolean, what: string): Promise<void> => {
    await guest.must(script, inRepository);
    const found = (await receiptsOf(guest, look, inRepository)).map(({ gitDirty }) => gitDirty);
    deepStrictEqual([found.includes(!isDirty), found.at(-1)], [false, isDirty], what);
  };
  await guest.must(`mount --bind ${REPOSITORY} /mnt`);
  await expectDirty(':', false, 'the repository is clean');
  for (const [how, [change = '', undo = '']] of Object.entries(CHANGES)) {
    await expectDirty(change, true, `a change by ${how} is noticed`);
    await expectDirty(undo, false, `a change back by ${how} is noticed`);
  }
  await guest.must('umount /mnt');
}
