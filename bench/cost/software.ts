/** The disk at /opt/bench: a /usr with the work's tools, AppArmor's compiler, sandbox-runtime and packages to install. */
import { existsSync, lstatSync, readdirSync, readFileSync, realpathSync } from 'node:fs';
import { cp, mkdir, symlink } from 'node:fs/promises';
import { basename, dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { fingerprint } from '../../test/vm/harness/cache.js';
import { type Disk, softwareDisk } from '../../test/vm/harness/disk.js';
import { runOnHost } from '../../test/vm/harness/host.js';
import { unpackPackages } from '../../test/vm/harness/software.js';

const TOOLS = [
  ...['gcc', 'make', 'libc6-dev', 'git', 'bash', 'dash', 'coreutils', 'debianutils'],
  ...['libbpf1', 'libstdc++6', 'bubblewrap', 'socat'],
];
const PACKAGES = fileURLToPath(new URL('packages', import.meta.url));
const UNUSED = /^\/usr\/share\/(doc|man|locale|perl)\//;

/** The host's own files, of these packages and all that they need. */
async function copyTools(directory: string): Promise<void> {
  const needs = await runOnHost('apt-cache', [
    'depends',
    '--recurse',
    '--installed',
    '--important',
    ...TOOLS,
  ]);
  const installed = (await runOnHost('dpkg-query', ['-W'])).split('\n').map((line) => line.split(/[:\t]/)[0]);
  const packages = needs.split('\n').filter((name) => name !== '' && installed.includes(name));
  for (const listed of (await runOnHost('dpkg-query', ['-L', ...packages])).split('\n')) {
    if (!listed.startsWith('/') || !existsSync(listed) || lstatSync(listed).isDirectory()) continue;
    const file = join(realpathSync(dirname(listed)), basename(listed));
    if (file.startsWith('/usr/') && !UNUSED.test(file))
      await cp(file, join(directory, file), { verbatimSymlinks: true });
  }
}

async function installPackages(directory: string): Promise<void> {
  await cp(PACKAGES, directory, { recursive: true });
  await runOnHost('npm', ['ci', '--ignore-scripts', '--no-audit', '--loglevel=error'], directory);
  const lock = JSON.parse(readFileSync(join(PACKAGES, 'package-lock.json'), 'utf8'));
  await mkdir(join(directory, 'tarballs'));
  for (const place of Object.keys(lock.packages).filter((place) => place !== '')) {
    const tarball = `tarballs/${basename(place)}.tgz`;
    await runOnHost(
      'tar',
      ['-czf', tarball, '--exclude=vendor', '-C', dirname(place), basename(place)],
      directory,
    );
  }
}

export function benchDisk(): Promise<Disk> {
  const version = fingerprint(TOOLS.join() + readFileSync(join(PACKAGES, 'package-lock.json'), 'utf8'));
  return softwareDisk('bench', version, async (directory) => {
    await unpackPackages(['apparmor', 'ripgrep'], directory);
    await Promise.all([copyTools(directory), installPackages(directory)]);
    // sandbox-runtime runs it, and no package lists this link.
    await symlink('which.debianutils', join(directory, 'usr/bin/which'));
  });
}

/** The name and bytes of each program in this folder. */
export async function buildPrograms(scratch: string): Promise<[string, Buffer][]> {
  const here = dirname(PACKAGES);
  const programs: [string, Buffer][] = [];
  for (const source of readdirSync(here).filter((name) => name.endsWith('.c'))) {
    const program = join(scratch, basename(source, '.c'));
    await runOnHost('cc', ['-O2', '-Wall', '-Werror', '-s', join(here, source), '-o', program]);
    programs.push([basename(program), readFileSync(program)]);
  }
  return programs;
}
