/** What a daemon loads when the kernel has no policy, as after a boot. service/boots.test.ts really reboots. */
import { afterAll, expect, test } from 'vitest';
import { useGuest } from '../harness/index.js';
import { APPLY_TIMEOUT_MS, useGuard } from '../support/guard.js';

const guest = await useGuest();
const guard = await useGuard(guest);

const [SECRET, PUBLIC] = ['/srv/boot/secret', '/srv/boot/public'];
/** A copy of cat, at a path that a built-in match names. */
const CLAUDE = '/srv/boot/bin/claude';
const COMPILER = '/opt/agentguard/dist/core/generations/compiler/worker.js';
const POLICY = { rules: [`agents may not read ${SECRET}`] };
await guest.must(`install -D /usr/bin/cat ${CLAUDE}; echo secret >${SECRET}; echo public >${PUBLIC}`);
await guard.apply(POLICY);
afterAll(async () => {
  await guard.apply({ rules: [] });
  await guest.must('rm -r /srv/boot');
});

/** Forgets what a reboot forgets, but for the programs, which are slow to load. */
async function boot(meanwhile: string): Promise<void> {
  const { daemonPid } = (await guard.ask('status')).result;
  await guard.ask('stop');
  await guest.must(`while grep -qs 'State:.[^Z]' /proc/${daemonPid}/status; do sleep 0.1; done
    rm -r /run/agentguard/handover; ${meanwhile}`);
  await guard.root.must('from bpf_acts import *; Map("live").delete(bytes(4))');
  expect(await reads()).toBe('secret\npublic\n');
  const start =
    'setsid -f node /opt/agentguard/dist/daemon/main.js 3>&1 >>/var/lib/agentguard/daemon.log 2>&1 | cat';
  expect(await guest.must(start, { timeoutMs: APPLY_TIMEOUT_MS })).toBe('ready');
}

const reads = async () => (await guest.exec([CLAUDE, SECRET, PUBLIC], { user: 'dev' })).stdout;
const faults = async (): Promise<string> => (await guard.ask('status')).result.faults.join('\n');

test('the last good tables load with no compiler, even if the stored policy is broken', async () => {
  try {
    await boot(`mv ${COMPILER} ${COMPILER}.away; echo 'rules: [' >/etc/agentguard/applied.yaml`);
    expect(await reads()).toBe('public\n');
    expect(await faults()).toMatch(/applied\.yaml, line \d.*The last policy that loaded is in force/);
  } finally {
    await guest.must(`mv ${COMPILER}.away ${COMPILER}`);
  }
  await expect(guard.ask('reload')).rejects.toThrow('applied.yaml');
});

test('with those damaged too, no known agent starts, `run` says why, and `apply` mends it', async () => {
  await boot('truncate -s 1000 /var/lib/agentguard/last-good-tables');
  expect(await reads()).toBe('');
  expect(await guest.must(['cat', PUBLIC], { user: 'dev' })).toBe('public\n');
  const { error } = await guard.untagged().must('ask("run", tag="agent", exe="/bin/true", argv=[])');
  expect(error).toMatch(/applied\.yaml, line \d.*no agent may start/);
  expect((await guard.events()).at(-1)?.because).toContain('no agent may start');

  await guard.apply(POLICY);
  expect(await reads()).toBe('public\n');
  expect(await faults()).toBe('');
});
