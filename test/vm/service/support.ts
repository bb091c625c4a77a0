import { afterAll, afterEach } from 'vitest';
import type { Guest } from '../harness/guest.js';
import { parseKernel } from '../harness/kernel.js';
import { SystemdMachine } from '../harness/systemd-machine.js';
import { APPLY_TIMEOUT_MS } from '../support/guard.js';

export const SLOW = { timeoutMs: APPLY_TIMEOUT_MS };
export const [SECRET, PUBLIC] = ['/srv/secret', '/srv/public'];
/** A copy of cat, which the policy matches as an agent. */
export const HELPER = '/opt/acme/helper';

/** Its second match would fall on the service's own programs, if any could. */
export const POLICY = `lists:
  allowlist: [allowed.example]
rules:
  - agents may not read ${SECRET}
  - agents may not connect outside allowlist
  - agents may not connect to control sockets
tags:
  agent:
    match: [${HELPER}, { cgroup: "/system.slice/agentguard*" }]
`;

/** For the top of a test file. A test that fails shows the end of the service's log. */
export async function useSystemdMachine(
  stagePackages: (dir: string) => Promise<void>,
): Promise<SystemdMachine> {
  const machine = await SystemdMachine.boot(parseKernel(process.env.AGENTGUARD_TEST_KERNEL), stagePackages);
  afterAll(() => machine.close());
  afterEach(async ({ task }) => {
    if (task.result?.state !== 'fail') return;
    const { stdout } = await machine.guest.exec(`systemctl --failed; journalctl -b -n 40 -u 'agentguard*'`);
    console.error(task.result.errors?.[0]?.message, stdout);
  });
  await machine.guest.must(
    `echo dummy secret >${SECRET}; echo public >${PUBLIC}; install -D /usr/bin/cat ${HELPER}`,
  );
  await machine.guest.writeFile('/root/policy.yaml', POLICY, { mode: 0o644 });
  return machine;
}

/** Every program in the kernel, but for those that systemd puts on its units' cgroups. */
export async function programsInKernel(guest: Guest): Promise<{ id: number; name: string }[]> {
  const all: { id: number; name?: string; type: string }[] = JSON.parse(
    await guest.must('bpftool --json prog show'),
  );
  return all
    .map(({ id, name = '' }) => ({ id, name }))
    .filter(({ name }) => !/^(sd_|restrict_filesystems|libbpf_|hid_tail_call)/.test(name));
}

export async function daemonPid(guest: Guest): Promise<number> {
  return Number(await guest.must('systemctl show --value -p MainPID agentguard'));
}
