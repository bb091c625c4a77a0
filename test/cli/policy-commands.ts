import { mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { onTestFinished, vi } from 'vitest';
import { CommandError } from '../../src/cli/exit.js';

/** A directory that holds `files`, all executable, and is the current one until the test ends. */
export function enterScratch(files: Record<string, string> = {}): string {
  const directory = realpathSync(mkdtempSync(join(tmpdir(), 'agentguard-test-')));
  for (const [name, text] of Object.entries(files)) {
    mkdirSync(dirname(join(directory, name)), { recursive: true });
    writeFileSync(join(directory, name), text, { mode: 0o755 });
  }
  const previous = process.cwd();
  process.chdir(directory);
  onTestFinished(() => {
    process.chdir(previous);
    rmSync(directory, { recursive: true });
    vi.unstubAllEnvs();
  });
  return directory;
}

/** Runs a command's action as main.ts would, and collects what it prints. */
export async function outcomeOf(action: () => Promise<number>) {
  const outcome = { code: -1, stdout: '', stderr: '' };
  const log = vi.spyOn(console, 'log').mockImplementation((line) => {
    outcome.stdout += `${line}\n`;
  });
  const write = vi.spyOn(process.stderr, 'write').mockImplementation((text) => {
    outcome.stderr += text;
    return true;
  });
  try {
    outcome.code = await action();
  } catch (error) {
    if (!(error instanceof CommandError)) throw error;
    outcome.code = error.exitCode;
    outcome.stderr += error.message;
  } finally {
    log.mockRestore();
    write.mockRestore();
  }
  return outcome;
}
