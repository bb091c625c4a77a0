/** Whether this machine can enforce a policy. Nothing here needs root, or loads anything. */
import { existsSync } from 'node:fs';
import { release } from 'node:os';
import { addon, KernelError } from '../sys/addon.js';
import { readMounts } from '../sys/mounts.js';
import { ACTIVE_LSMS, activeLsms, lsmParameter } from './security-modules.js';

export interface SupportCheck {
  check: string;
  ok: boolean;
  detail: string;
  fix?: string;
  /** No problem is known, but the caller could not run the test. */
  unchecked?: true;
}

export const LSM_CHECK = 'BPF LSM';
const NEWER_KERNEL = "Install your distribution's current kernel, 6.1 or later";

/** The newest BPF helpers in use. Distributions backport them, so a version number tells nothing. */
const HELPERS = ['loop', 'strncmp', 'set_retval'];

function finding(check: string, ok: boolean, detail: string, fix: string): SupportCheck {
  return ok ? { check, ok, detail } : { check, ok, detail, fix };
}

function checkLsm(): SupportCheck {
  const active = activeLsms();
  if (!active) {
    const fix = `Run this as root, which mounts securityfs. In a container, run agentguard on the host.`;
    return finding(LSM_CHECK, false, `cannot read ${ACTIVE_LSMS}`, fix);
  }
  const ok = active.includes('bpf');
  return finding(
    LSM_CHECK,
    ok,
    `bpf is ${ok ? '' : 'not '}among the active LSMs (${active.join(',')})`,
    `Run "sudo agentguard doctor --fix", or add the boot parameter ${lsmParameter(active)} yourself, and reboot.`,
  );
}

/** Where the cgroup programs attach. */
export function rootCgroup(): string | undefined {
  // Only the true root has no cgroup.type; a cgroup namespace's root is an ordinary cgroup.
  return readMounts().find(({ type, point }) => type === 'cgroup2' && !existsSync(`${point}/cgroup.type`))
    ?.point;
}

function checkCgroup(): SupportCheck {
  const root = rootCgroup();
  return finding(
    'cgroup v2',
    root !== undefined,
    root ? `the root cgroup is at ${root}` : 'the root cgroup is not mounted',
    'Run "mount -t cgroup2 none /sys/fs/cgroup". In a container, run agentguard on the host.',
  );
}

function checkFeatures(): SupportCheck[] {
  let functions: Record<string, number>;
  try {
    functions = { ...addon().kernelFunctions('bpf_'), ...addon().kernelFunctions('__bpf_prog_') };
  } catch (error) {
    const { message } = error as Error;
    if (error instanceof KernelError)
      return [finding('addon', false, 'the native addon does not load', `${message}.`)];
    return [finding('BTF', false, message, `${NEWER_KERNEL}, built with CONFIG_DEBUG_INFO_BTF=y.`)];
  }
  const missing = HELPERS.filter((name) => !(name in functions)).map((name) => `bpf_${name}`);
  const hooks = ['lsm_path_rename', 'lsm_socket_connect'].every((name) => name in functions);
  // Before this function was split out, a hook was skipped if a preempted task was inside it on that CPU.
  const neverSkipped = 'enter_recur' in functions;
  return [
    finding(
      'kernel',
      missing.length === 0,
      `Linux ${release()} ${missing.length === 0 ? 'has the BPF helpers that are needed' : `lacks ${missing.join(', ')}`}`,
      `${NEWER_KERNEL}.`,
    ),
    finding(
      'hooks',
      hooks,
      `the kernel ${hooks ? 'has' : 'lacks'} BPF hooks for paths and sockets`,
      `${NEWER_KERNEL}, built with CONFIG_BPF_LSM, CONFIG_SECURITY_PATH and CONFIG_SECURITY_NETWORK.`,
    ),
    finding(
      'preemption',
      neverSkipped,
      `the kernel ${neverSkipped ? 'never skips' : 'can skip'} a hook that another task was preempted in`,
      'Install a current 6.1 update, or 6.2 or later.',
    ),
  ];
}

/** `types: false` skips the checks that read the kernel's BTF, which are most of the work. */
export function checkSupport({ types = true } = {}): SupportCheck[] {
  return [...(types ? checkFeatures() : []), checkLsm(), checkCgroup()];
}

export function requireSupport(options?: { types: boolean }): void {
  const faults = checkSupport(options).filter(({ ok }) => !ok);
  if (faults.length === 0) return;
  const lines = faults.map(({ detail, fix }) => `${detail}. ${fix}`);
  throw new KernelError(`this kernel cannot enforce a policy: ${lines.join('\n')}`);
}
