import { spawnSync } from 'node:child_process';
import { mkdirSync, mkdtempSync, rmSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { afterAll } from 'vitest';

const ROOT = fileURLToPath(new URL('..', import.meta.url));

/**
 * Compiles src/ for one test file and returns the output's folder. Child processes and worker threads
 * run outside vitest, so they need JavaScript, and dist/ may be stale.
 */
export function compileSources(): string {
  // Inside the checkout, so that the output finds node_modules.
  mkdirSync(join(ROOT, '.cache'), { recursive: true });
  const folder = mkdtempSync(join(ROOT, '.cache', 'compiled-'));
  afterAll(() => rmSync(folder, { recursive: true, force: true }));
  // The output finds the addon in build/ beside itself.
  symlinkSync(join(ROOT, 'build'), join(folder, 'build'));
  const output = join(folder, 'dist');
  spawnSync(join(ROOT, 'node_modules/.bin/tsc'), ['--noCheck', '--outDir', output], {
    cwd: ROOT,
    stdio: 'inherit',
  });
  return output;
}
