/** Which security modules the kernel runs, and the boot parameter that adds BPF's to them. */
import { existsSync, readFileSync } from 'node:fs';
import { attempt } from '../base/attempt.js';
import { addon } from '../sys/addon.js';

const SECURITYFS = '/sys/kernel/security';
export const ACTIVE_LSMS = `${SECURITYFS}/lsm`;

/** WSL2 does not mount securityfs, so root does. */
export function activeLsms(): string[] | undefined {
  if (!existsSync(ACTIVE_LSMS)) attempt(() => addon().mount('securityfs', SECURITYFS, ''));
  return attempt(() => readFileSync(ACTIVE_LSMS, 'utf8').trim().split(','));
}

/** The kernel takes the last `lsm=`. */
export function bootedLsmParameter(commandLine = readFileSync('/proc/cmdline', 'utf8')): string | undefined {
  return commandLine.split(/\s+/).findLast((word) => /^lsm=[\w,]*$/.test(word));
}

/**
 * `lsm=` replaces the kernel's own list. Older kernels never show `integrity` as active, and IMA fails
 * without it. A name that a kernel lacks is ignored.
 */
export function lsmParameter(active: string[], booted = bootedLsmParameter()): string {
  const kept = booted?.slice('lsm='.length).split(',') ?? [...active, 'integrity'];
  return `lsm=${[...kept.filter((name) => !['', 'capability', 'bpf'].includes(name)), 'bpf'].join(',')}`;
}
