/** An emulated arm64 guest: Debian 13 with its own Node, and a checkout that is built for it in /opt/checkout. */
import { once } from 'node:events';
import { cp, mkdir, mkdtemp, readFile, rm } from 'node:fs/promises';
import { join, relative } from 'node:path';
import { build } from 'esbuild';
import { newConsoleLog, powerOn } from './boot.js';
import { cached, fingerprint } from './cache.js';
import type { Disk } from './disk.js';
import type { Guest } from './guest.js';
import { runOnHost } from './host.js';
import { cacheDir, checkoutDir, logDir, machineDir } from './paths.js';
import { stageBuild, stageDependencies } from './product.js';
import { type Machine, startQemu } from './qemu.js';
import { stageGuestPrograms } from './root-disk.js';
import { optDisk, stageMachine } from './systemd-machine.js';

const KERNEL = '6.12';
const SQLITE = 'node_modules/better-sqlite3';
const SCRIPTS = ['build-root.sh', 'initramfs-init.sh'].map((name) => join(machineDir, 'arm64', name)) as [
  string,
  string,
];

async function machineWith(rootDir: string, workDir: string, disks: Disk[]): Promise<Machine> {
  const kernelDir = await cached(`linux-${KERNEL}-arm64`, (dir) =>
    runOnHost(join(machineDir, 'fetch-kernel.sh'), [KERNEL, dir, 'arm64']),
  );
  const [initramfs, busybox] = [join(workDir, 'initramfs'), join(rootDir, 'tools/usr/bin/busybox')];
  await runOnHost(join(machineDir, 'build-initramfs.sh'), [kernelDir, initramfs, SCRIPTS[1], busybox]);
  const root = { name: 'root', file: join(workDir, 'root.img'), readOnly: false };
  return {
    kernelDir,
    initramfs,
    cmdline: '',
    disks: [root, ...disks],
    consoleLog: newConsoleLog(KERNEL),
    extraArgs: [],
    isArm64: true,
  };
}

async function debianRoot(): Promise<string> {
  return cached(`arm64-root-${fingerprint(await readFile(SCRIPTS[0]))}`, async (dir) => {
    await runOnHost(SCRIPTS[0], [dir]);
    const machine = await machineWith(dir, dir, []);
    await once(startQemu(machine), 'close');
    if (!(await readFile(machine.consoleLog, 'utf8')).includes('Power down'))
      throw new Error(`The first boot did not configure the system. See ${machine.consoleLog}`);
  });
}

/** Compiling in the guest would take an hour. Both Nodes must have the same major version. */
function crossCompile(sourceDir: string, libraries: string): Promise<string> {
  const tools = ['CC=aarch64-linux-gnu-gcc', 'CXX=aarch64-linux-gnu-g++', `LDFLAGS=-L${libraries}`];
  return runOnHost(
    'env',
    [...tools, 'npm', 'exec', '--call', 'node-gyp rebuild --release --arch=arm64 --loglevel=error'],
    sourceDir,
  );
}

async function stageCheckout(dir: string, rootDir: string): Promise<void> {
  const libraries = join(rootDir, 'tools/usr/lib/aarch64-linux-gnu');
  const copy = (path: string, to = dir) => cp(join(checkoutDir, path), join(to, path), { recursive: true });
  await Promise.all([stageBuild(dir), stageDependencies(dir)]);
  for (const path of ['README.md', 'LICENSE', 'docs', 'packaging', 'native', 'binding.gyp']) await copy(path);
  await crossCompile(dir, libraries);

  const version = fingerprint((await readFile(join(checkoutDir, SQLITE, 'package.json'))) + process.version);
  const sqlite = await cached(`sqlite-arm64-${version}`, async (partial) => {
    await copy(SQLITE, partial);
    await crossCompile(join(partial, SQLITE), libraries);
  });
  await rm(join(dir, SQLITE, 'build'), { recursive: true });
  const addon = join(SQLITE, 'build/Release/better_sqlite3.node');
  await cp(join(sqlite, addon), join(dir, addon));

  // tsx would need its own native parts. Each module finds files from where its source would be.
  const relocate = async ({ path }: { path: string }) => {
    const url = JSON.stringify(`file:///opt/checkout/${relative(checkoutDir, path)}`);
    return {
      contents: (await readFile(path, 'utf8')).replaceAll('import.meta.url', url),
      loader: 'ts' as const,
    };
  };
  await build({
    entryPoints: [join(checkoutDir, 'packaging/main.ts')],
    outfile: join(dir, 'package.mjs'),
    plugins: [{ name: 'relocate', setup: (builder) => builder.onLoad({ filter: /\.ts$/ }, relocate) }],
    banner: {
      js: 'import * as modules from "node:module"; const require = modules.createRequire(import.meta.url);',
    },
    ...{ bundle: true, platform: 'node', format: 'esm', external: ['better-sqlite3'] },
  });
}

export async function bootArm64Guest(): Promise<Guest> {
  await Promise.all([cacheDir, logDir].map((dir) => mkdir(dir, { recursive: true })));
  const rootDir = await debianRoot();
  const workDir = await mkdtemp(join(cacheDir, 'boot-'));
  try {
    await runOnHost('cp', ['--sparse=always', join(rootDir, 'root.img'), workDir]);
    const disks = await Promise.all([
      optDisk('machine', workDir, async (dir) => {
        await stageMachine(dir);
        await cp(join(machineDir, 'root/etc/resolv.conf'), join(dir, 'etc/resolv.conf'));
      }),
      optDisk('guest', workDir, stageGuestPrograms),
      optDisk('checkout', workDir, (dir) => stageCheckout(dir, rootDir)),
    ]);
    return await powerOn(KERNEL, await machineWith(rootDir, workDir, disks));
  } finally {
    await rm(workDir, { recursive: true, force: true });
  }
}
