import { mkdtemp, readFile, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { runOnHost } from '../harness/host.js';
import { vmDir } from '../harness/paths.js';

/** Builds NAME.c on the host. It is static, so that running it opens no other file. */
export async function buildProgram(name: string, ...flags: string[]): Promise<Buffer> {
  const directory = await mkdtemp(join(tmpdir(), 'agentguard-program-'));
  try {
    const source = join(vmDir, `stress/${name}.c`);
    await runOnHost(
      'cc',
      ['-O2', '-Wall', '-Werror', '-static', '-s', ...flags, source, '-o', 'program'],
      directory,
    );
    return await readFile(join(directory, 'program'));
  } finally {
    await rm(directory, { recursive: true, force: true });
  }
}

export const buildSmallestProgram = () => buildProgram('exit', '-nostdlib', '-Wl,-z,noseparate-code');
