import { join } from 'node:path';
import { cached } from './cache.js';
import { runOnHost } from './host.js';
import { machineDir } from './paths.js';

export const kernels = ['6.1', '6.12', '6.18', 'newest'] as const;
export type Kernel = (typeof kernels)[number];

/** The oldest and the newest, which `npm test` boots. */
export const usualKernels: Kernel[] = ['6.1', 'newest'];

export function parseKernel(text: string | undefined): Kernel {
  const kernel = kernels.find((known) => known === text);
  if (!kernel) throw new Error(`Unknown kernel "${text ?? ''}": use ${kernels.join(', ')}`);
  return kernel;
}

/** Returns a directory that holds `vmlinuz` and `lib/modules`. */
export function fetchKernel(kernel: Kernel): Promise<string> {
  return cached(`linux-${kernel}`, (dir) => runOnHost(join(machineDir, 'fetch-kernel.sh'), [kernel, dir]));
}

/** `init` is a script under test/vm/machine. */
export async function buildInitramfs(
  kernelDir: string,
  file: string,
  init = 'initramfs-init.sh',
): Promise<void> {
  await runOnHost(join(machineDir, 'build-initramfs.sh'), [kernelDir, file, join(machineDir, init)]);
}
