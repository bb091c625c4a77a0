/** Real examiner processes, with no kernel behind them. */
import { spawnSync } from 'node:child_process';
import { chmodSync, mkdtempSync, realpathSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect, onTestFinished, test, vi } from 'vitest';
import { inThisProcess } from '../../../src/features/config/examiner/local.js';
import { isPrivateGroup } from '../../../src/sys/accounts.js';
import { compileSources } from '../../compiled.js';

const { ExaminerPool } = await import(join(compileSources(), 'features/config/examiner/pool.js'));
const [uid, gid] = [process.getuid?.() ?? 0, process.getgid?.() ?? 0];

function lookAtNewFile() {
  const folder = realpathSync(mkdtempSync(join(tmpdir(), 'examiner-')));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  const path = join(folder, 'hook');
  writeFileSync(path, 'echo é');
  return { path, readings: [{ format: 'opaque' as const }], maxBytes: 100, stamp: false, originals: true };
}

test('an examiner answers as this process would, and one that died is dismissed and replaced', async () => {
  const kernel = { appoint: vi.fn(), dismiss: vi.fn(), latestStamp: vi.fn() };
  const pool = new ExaminerPool(kernel);
  onTestFinished(() => pool.stop());
  const look = lookAtNewFile();
  const { answer } = await inThisProcess.ask(uid, 'look', look);
  expect(answer.entries).toHaveLength(1);
  expect((await pool.ask(uid, 'look', look)).answer).toEqual(answer);

  const [[pid]] = kernel.appoint.mock.calls;
  process.kill(pid, 'SIGKILL');
  await expect(pool.ask(uid, 'look', look)).rejects.toThrow('its reader ended');
  expect(kernel.dismiss).toHaveBeenCalledExactlyOnceWith(pid);
  const undo = { ...look, contents: 'other', reversals: [] };
  expect((await pool.ask(uid, 'undo', undo)).answer).toEqual({ outcome: 'busy' });
});

test('a kept examiner that its user stops is reported and replaced', async () => {
  const kernel = { appoint: vi.fn(), dismiss: vi.fn(), latestStamp: vi.fn() };
  const failed = vi.fn();
  const pool = new ExaminerPool(kernel, failed);
  onTestFinished(() => pool.stop());
  const { path } = lookAtNewFile();
  const changeTime = async () => (await pool.ask(uid, 'changeTime', { path })).answer;
  expect(await changeTime()).toBe(statSync(path).ctimeMs);
  process.kill(kernel.appoint.mock.calls[0][0], 'SIGSTOP');
  pool.keepOnly(new Set([uid]));
  await vi.waitFor(
    () => expect(failed).toHaveBeenCalledWith(uid, new Error('its reader stopped answering')),
    50_000,
  );
  expect(await changeTime()).toBe(statSync(path).ctimeMs);
});

test("a file that its owner's own group can write is exposed only by an access list", async ({ skip }) => {
  skip(!isPrivateGroup({ uid, gid }), 'this user has no group of their own');
  const look = lookAtNewFile();
  const exposure = async () => (await inThisProcess.ask(uid, 'look', look)).answer.exposure;
  chmodSync(look.path, 0o660);
  expect(await exposure()).toBeUndefined();
  // Version 2, then read and write for the owner, uid 4242, the group and the mask, and nothing for others.
  const list =
    '02000000 01000600ffffffff 0200060092100000 04000600ffffffff 10000600ffffffff 20000000ffffffff';
  const script =
    'import os, sys; os.setxattr(sys.argv[1], "system.posix_acl_access", bytes.fromhex(sys.argv[2]))';
  skip(
    spawnSync('python3', ['-c', script, look.path, list]).status !== 0,
    'this file system has no access lists',
  );
  expect(await exposure()).toContain('access list');
});
