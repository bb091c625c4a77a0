import { mkdtemp, readFile, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import type { Guest } from './guest.js';
import { runOnHost } from './host.js';
import { stageBuild, stageDependencies } from './product.js';
import { stageGuestPrograms } from './root-disk.js';

/** Replaces the build and the guest programs in a running guest with the checkout's. */
export async function restage(guest: Guest, { dependencies = false } = {}): Promise<void> {
  const dir = await mkdtemp(join(tmpdir(), 'agentguard-restage-'));
  try {
    await stageBuild(join(dir, 'agentguard'));
    if (dependencies) await stageDependencies(join(dir, 'agentguard'));
    await stageGuestPrograms(join(dir, 'guest'));
    const ownership = ['--owner=0', '--group=0', '--mode=a+rX,go-w'];
    await runOnHost('tar', ['-cf', 'staged.tar', ...ownership, 'agentguard', 'guest'], dir);
    await guest.must('rm -rf guest agentguard/{dist,policies,build}; tar -xm', {
      cwd: '/opt',
      stdin: await readFile(join(dir, 'staged.tar')),
    });
  } finally {
    await rm(dir, { recursive: true, force: true });
  }
}
