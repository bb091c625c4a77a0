import { createHash } from 'node:crypto';
import { existsSync } from 'node:fs';
import { chmod, mkdir, mkdtemp, rename, rm } from 'node:fs/promises';
import { join } from 'node:path';
import { cacheDir } from './paths.js';

/** Returns the cache directory of this name, filling it first if it is missing. */
export async function cached(name: string, fill: (dir: string) => Promise<unknown>): Promise<string> {
  const dir = join(cacheDir, name);
  if (existsSync(dir)) return dir;
  process.stderr.write(`Preparing ${dir} (once)\n`);
  await mkdir(cacheDir, { recursive: true });
  const partial = await mkdtemp(`${dir}.partial-`);
  try {
    await fill(partial);
    await chmod(partial, 0o755);
    await rename(partial, dir);
  } catch (error) {
    await rm(partial, { recursive: true, force: true });
    // The other kernel's run may have got there first.
    if (!existsSync(dir)) throw error;
  }
  return dir;
}

export function fingerprint(contents: string | Buffer): string {
  return createHash('sha256').update(contents).digest('hex').slice(0, 12);
}
