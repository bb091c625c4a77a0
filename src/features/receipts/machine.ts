/** The machine as the daemon sees it, from namespaces that no neighbourhood chose. */
import { readFileSync, statSync } from 'node:fs';
import { hostname, release } from 'node:os';

export interface Machine {
  hostname(): string;
  utsNamespace: number;
  machineId: string | null;
  bootId: string | null;
  kernel: string;
}

function idIn(file: string): string | null {
  try {
    return /^[\da-f-]{32,36}$/.exec(readFileSync(file, 'latin1').trim())?.[0] ?? null;
  } catch {
    return null;
  }
}

export function thisMachine(): Machine {
  return {
    hostname,
    utsNamespace: statSync('/proc/self/ns/uts').ino,
    machineId: idIn('/etc/machine-id'),
    bootId: idIn('/proc/sys/kernel/random/boot_id'),
    kernel: release(),
  };
}
