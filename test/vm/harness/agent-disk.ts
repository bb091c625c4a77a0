import { existsSync } from 'node:fs';
import { cp, link, mkdir, readFile, rm, symlink } from 'node:fs/promises';
import { join } from 'node:path';
import { fingerprint } from './cache.js';
import { type Disk, softwareDisk } from './disk.js';
import { runOnHost } from './host.js';
import { vmDir } from './paths.js';

const commands = ['claude', 'codex', 'gemini', 'opencode'];

/** Stubs that an install script would replace with the native program. No agent's code may run on the host. */
const nativePrograms = {
  '@anthropic-ai/claude-code/bin/claude.exe': '@anthropic-ai/claude-code-linux-x64/claude',
  'opencode-ai/bin/opencode.exe': 'opencode-linux-x64/bin/opencode',
};

/** The agents pinned in test/vm/agents/SET, with their commands in `bin`. */
export async function agentDisk(name: string, set: 'standard' | 'slow'): Promise<Disk> {
  const source = join(vmDir, 'agents', set);
  const lock = await readFile(join(source, 'package-lock.json'));
  return softwareDisk(name, fingerprint(lock), async (dir) => {
    await cp(source, dir, { recursive: true });
    // `npm ci` refuses a lock file that leaves out some of opencode's builds for other platforms.
    await runOnHost(
      'npm',
      ['install', '--prefix', dir, '--ignore-scripts', '--no-audit', '--loglevel=error'],
      dir,
    );
    await replaceStubs(join(dir, 'node_modules'));
    await linkCommands(dir);
  });
}

async function replaceStubs(modules: string): Promise<void> {
  for (const [stub, program] of Object.entries(nativePrograms)) {
    if (!existsSync(join(modules, stub))) continue;
    await rm(join(modules, stub));
    await link(join(modules, program), join(modules, stub));
  }
}

async function linkCommands(dir: string): Promise<void> {
  await mkdir(join(dir, 'bin'));
  for (const command of commands.filter((name) => existsSync(join(dir, 'node_modules/.bin', name)))) {
    await symlink(`../node_modules/.bin/${command}`, join(dir, 'bin', command));
  }
}
