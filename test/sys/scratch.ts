import { execFileSync } from 'node:child_process';
import { mkdtempSync, realpathSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { onTestFinished } from 'vitest';

/** A directory that lasts for one test, filled by a script. */
export function scratch(script: string): string {
  const directory = realpathSync(mkdtempSync(join(tmpdir(), 'agentguard-')));
  onTestFinished(() => rmSync(directory, { recursive: true }));
  execFileSync('bash', ['-ec', script], { cwd: directory, env: { PATH: process.env.PATH }, stdio: 'pipe' });
  return directory;
}
