import { execFileSync } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { machine as architecture } from 'node:os';
import { join } from 'node:path';
import { checkoutDir, vmDir } from '../harness/paths.js';

/** Gives a staged package other programs and another release id, so that installing it replaces both. */
export function makeNextRelease(root: string): void {
  const flags = [
    '-target',
    'bpf',
    '-mcpu=v3',
    '-O2',
    '-g',
    '-idirafter',
    `/usr/include/${architecture()}-linux-gnu`,
  ];
  const files = ['-c', join(vmDir, 'service/next-release.bpf.c'), '-o', join(root, 'dist/agentguard.bpf.o')];
  const clang = execFileSync(`${checkoutDir}/scripts/find-clang.sh`, { encoding: 'utf8' }).trim();
  execFileSync(clang, [...flags, ...files]);
  writeFileSync(join(root, 'dist/release'), 'next\n');
}
