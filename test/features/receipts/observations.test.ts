/** What a receipt learns from the observer's answers. The observer's code runs in this process. */
import { execSync } from 'node:child_process';
import { statSync } from 'node:fs';
import { expect, test, vi } from 'vitest';
import { Observations } from '../../../src/features/receipts/observations.js';
import { answerer } from '../../../src/features/receipts/observer/answers.js';
import { makeBlankGitDirectories } from '../../../src/features/receipts/observer/blank-git.js';
import { Observers } from '../../../src/features/receipts/observer/client.js';
import type { Receipt } from '../../../src/features/receipts/receipt.js';
import type { ExecContext } from '../../../src/features/receipts/ring.js';
import { scratch } from '../../sys/scratch.js';
import { batch, exec, exit, openLedger } from './support.js';

const PROJECT = `mkdir bin; cp /bin/true bin/tool; git init -q app; cd app; cp /bin/true tracked; echo ignored >.gitignore
  cp tracked ignored; git add .; git -c user.name=a -c user.email=a@example.com commit -qm one; ln -s /bin/true ../bin/link`;

interface Run extends Partial<ExecContext> {
  invoked: string;
  time: number;
  runsMs?: number;
  isProtected?: boolean;
}

async function receiptOf(
  base: string,
  { runsMs = 1000, isProtected, ...run }: Run,
): Promise<Receipt | undefined> {
  const blankGit = scratch(':');
  makeBlankGitDirectories(blankGit);
  const answer = answerer({ blankGit });
  vi.spyOn(Observers.prototype, 'ask').mockImplementation((_, question) => answer(question));
  const observations = new Observations(blankGit);
  const { ledger, receipts } = openLedger({ observe: (...given) => observations.observe(...given) });
  const cwd = `${base}/app`;
  const inodeOf = (path: string) => statSync(path, { bigint: true }).ino;
  const inode = inodeOf(run.invoked.replace(/^\./, cwd));
  const record = exec(1, ['tool'], {
    cwd: [cwd],
    cwdInode: inodeOf(cwd),
    exeIdentity: { inode, size: 0n, changed: 0n },
    ...run,
  });
  const protectedPrograms = new Set(isProtected ? [run.invoked] : []);
  const origin = { lineage: [1], tags: [], owner: 1000, groups: [], workspace: cwd, protectedPrograms };
  ledger.add(batch([record, exit(1, 0, { time: run.time + runsMs })], { origins: new Map([[1, origin]]) }));
  return (await receipts())[0];
}

test('a program that starts right after a commit has that commit, unless it may have been over by then', async () => {
  const base = scratch(
    `${PROJECT}; git -c user.name=a -c user.email=a@example.com commit -qm two --allow-empty`,
  );
  const committed = statSync(`${base}/app/.git/refs/heads`).ctimeMs;
  const factsOf = async (run: Partial<Run>) => {
    const receipt = await receiptOf(base, { invoked: './tracked', time: committed + 1, ...run });
    return [receipt?.gitHead, receipt?.gitDirty];
  };
  expect(await factsOf({})).toEqual([expect.stringMatching(/^[\da-f]{40}$/), false]);
  expect(await factsOf({ runsMs: 3 })).toEqual([null, null]);
  expect(await factsOf({ time: committed - 100 })).toEqual([null, null]);
  expect(await factsOf({ exe: ['/usr/bin/git'] })).toEqual([null, null]);
});

test('a program that starts right after an edit has the edited content, unless it may have been over by then', async () => {
  const base = scratch(`${PROJECT}; sleep 0.05; echo more >>.gitignore`);
  const edited = statSync(`${base}/app/.gitignore`).ctimeMs;
  const receiptAt = (run: Partial<Run>) =>
    receiptOf(base, { invoked: './tracked', time: edited + 1, ...run });
  const receipts = [
    await receiptAt({}),
    await receiptAt({ runsMs: 3 }),
    await receiptAt({ time: edited - 10 }),
  ];
  const tree = execSync('git add -A; git write-tree', { cwd: `${base}/app`, encoding: 'utf8' }).trim();
  expect(receipts.map((receipt) => [receipt?.gitTree, receipt?.unknown.includes('gitTree')])).toEqual([
    [tree, false],
    [null, true],
    [null, true],
  ]);
});

test('provenance says whether the agent could have written the program', async () => {
  const base = scratch(PROJECT);
  const time = Date.now() + 5000;
  const provenanceOf = async (invoked: string, more = {}) =>
    (await receiptOf(base, { invoked, time, ...more }))?.provenance;
  expect(await receiptOf(base, { invoked: './tracked', time })).toMatchObject({
    provenance: 'tracked',
    gitTop: `${base}/app`,
  });
  expect(await provenanceOf('./ignored')).toBe('writable');
  expect(await provenanceOf(`${base}/bin/tool`)).toBe('writable');
  expect(await provenanceOf(`${base}/bin/link`)).toBe('writable');
  expect(await provenanceOf(`${base}/bin/tool`, { isProtected: true })).toBe('installed');
  expect(await provenanceOf('./tracked', { exeIdentity: { inode: 1n, size: 0n, changed: 0n } })).toBeNull();
});
