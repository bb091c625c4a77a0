import { existsSync } from 'node:fs';
import { cp, link, mkdir, readFile, rm, symlink } from 'node:fs/promises';
import { join } from 'node:path';
import { fingerprint } from './cache.js';
import { type Disk, softwareDisk } from './disk.js';
import { runOnHost } from './host.js';
import { vmDir } from './paths.js';

/** Where each command leads in node_modules. */
const commands = {
  amp: '.bin/amp',
  claude: '.bin/claude',
  // Its platform package takes the name in .bin, which a global install does not let it do.
  cline: 'cline/bin/cline',
  cn: '.bin/cn',
  codex: '.bin/codex',
  copilot: '.bin/copilot',
  gemini: '.bin/gemini',
  opencode: '.bin/opencode',
  pi: '.bin/pi',
  qwen: '.bin/qwen',
};

/** Where an install script would put the native program. No agent's code may run on the host. */
const nativePrograms = {
  '@ampcode/cli/bin/amp.exe': '@ampcode/cli-linux-x64/amp',
  '@anthropic-ai/claude-code/bin/claude.exe': '@anthropic-ai/claude-code-linux-x64/claude',
  'cline/bin/.cline': '@cline/cli-linux-x64/bin/cline',
  'opencode-ai/bin/opencode.exe': 'opencode-linux-x64/bin/opencode',
};

/** Its npm package holds only a script that downloads the program. */
const crushPackage = 'crush=0.46.1=hfc2019e_0';

/** The packages that a directory's lock file pins, installed without their scripts. */
export async function npmDisk(
  name: string,
  source: string,
  finish?: (dir: string) => Promise<void>,
): Promise<Disk> {
  const lock = await readFile(join(source, 'package-lock.json'));
  return softwareDisk(name, fingerprint(lock), async (dir) => {
    await cp(source, dir, { recursive: true });
    // `npm ci` refuses a lock file that leaves out some of opencode's builds for other platforms.
    await runOnHost(
      'npm',
      ['install', '--prefix', dir, '--ignore-scripts', '--no-audit', '--loglevel=error'],
      dir,
    );
    await finish?.(dir);
  });
}

/** The agents pinned in test/vm/agents/SET, with their commands in `bin`. */
export function agentDisk(name: string, set: 'standard' | 'slow' | 'corpus'): Promise<Disk> {
  return npmDisk(name, join(vmDir, 'agents', set), async (dir) => {
    await placeNativePrograms(join(dir, 'node_modules'));
    await linkCommands(dir);
  });
}

/** Packages from conda-forge, which takes micromamba. */
export function condaDisk(name: string, packages: string[], flags: string[] = []): Promise<Disk> {
  return softwareDisk(name, fingerprint(packages.join()), async (dir) => {
    await rm(dir, { recursive: true });
    const channel = ['--override-channels', '--channel', 'conda-forge'];
    const options = [
      '--quiet',
      '--yes',
      '--always-copy',
      '--prefix',
      dir,
      '--relocate-prefix',
      `/opt/${name}`,
    ];
    await runOnHost('micromamba', ['create', ...options, ...flags, ...channel, ...packages]);
  });
}

export function condaAgentDisk(name: string): Promise<Disk> {
  return condaDisk(name, [crushPackage], ['--no-deps']);
}

async function placeNativePrograms(modules: string): Promise<void> {
  for (const [place, program] of Object.entries(nativePrograms)) {
    if (!existsSync(join(modules, program))) continue;
    await rm(join(modules, place), { force: true });
    await link(join(modules, program), join(modules, place));
  }
}

async function linkCommands(dir: string): Promise<void> {
  await mkdir(join(dir, 'bin'));
  for (const [command, path] of Object.entries(commands)) {
    if (!existsSync(join(dir, 'node_modules', path))) continue;
    await symlink(`../node_modules/${path}`, join(dir, 'bin', command));
  }
}
