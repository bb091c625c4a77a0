import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { runOnHost } from '../harness/host.js';
import { useGuest } from '../harness/index.js';
import { checkoutDir, vmDir } from '../harness/paths.js';
import { jsonLines } from '../support/command-line.js';
import { APPLY_TIMEOUT_MS } from '../support/guard.js';

const guest = await useGuest();

const OBJECT = '/opt/agentguard/dist/agentguard.bpf.o';
const attached = () =>
  guest.must(
    `find /sys/fs/bpf; cd /opt/guest; python3 -BSc 'from bpf_acts import *; print(ids(NEXT_LINK_ID))'`,
  );

test('as root it has the verifier load the programs, attaches nothing, and ignores the version number', async () => {
  const before = await attached();
  const findings = jsonLines(
    await guest.must('setarch --uname-2.6 agentguard doctor --json', { timeoutMs: APPLY_TIMEOUT_MS }),
  );
  expect(findings).toContainEqual({
    check: 'kernel',
    ok: true,
    detail: expect.stringContaining('Linux 2.6.'),
  });
  expect(findings).toContainEqual({
    check: 'programs',
    ok: true,
    detail: 'the verifier accepts the programs',
  });
  expect(await attached()).toBe(before);
});

test('where the verifier refuses, root is told why, and a user is told what was not checked', async () => {
  const built = join(await runOnHost('mktemp', ['-d']).then((path) => path.trim()), 'refused.o');
  const compile = `$(${checkoutDir}/scripts/find-clang.sh) -target bpf -O2 -g -c "$0" -o "$1"`;
  await runOnHost('sh', ['-c', compile, join(vmDir, 'commands/refused.bpf.c'), built]);
  await guest.writeFile('/tmp/refused.o', await readFile(built));
  await runOnHost('rm', ['-r', join(built, '..')]);
  const doctor = (user: string) =>
    guest.exec(
      `unshare -m sh -c 'mount --bind /tmp/refused.o ${OBJECT}; setpriv --reuid ${user} agentguard doctor'`,
    );

  const asRoot = await doctor('root');
  expect(asRoot.status).toBe(3);
  expect(asRoot.stdout).toMatch(/^FAIL {2}cannot load the BPF programs.*reads_too_far/ms);
  const asUser = await doctor('dev');
  expect(asUser.status).toBe(0);
  expect(asUser.stdout).toMatch(
    /^\? +not checked whether the verifier accepts the programs: that takes root$/m,
  );
  expect(asUser.stdout).not.toContain('can enforce');
});
