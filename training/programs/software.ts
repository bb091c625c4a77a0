import { cp, readdir, readFile, rm } from 'node:fs/promises';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { build } from 'esbuild';
import { condaDisk } from '../../test/vm/harness/agent-disk.js';
import { fingerprint } from '../../test/vm/harness/cache.js';
import { type Disk, softwareDisk } from '../../test/vm/harness/disk.js';
import { runOnHost } from '../../test/vm/harness/host.js';
import { unpackPackages } from '../../test/vm/harness/software.js';

const fixturesDir = fileURLToPath(new URL('fixtures', import.meta.url));
const packagesDir = fileURLToPath(new URL('packages', import.meta.url));

/** Unpacked and never installed, because each brings a service. setup.sh installs their libraries. */
const servicePackages = ['buildbot', 'buildbot-worker', 'collectd-core', 'monit', 'rsync'];
const pythonModules = 'usr/lib/python3/dist-packages';

export const softwareEnv = {
  PATH: '/opt/corpus/bin:/opt/corpus-deb/usr/bin:/opt/corpus-npm/node_modules/.bin:/usr/local/bin:/usr/bin:/usr/sbin',
  PYTHONPATH: `/opt/corpus-deb/${pythonModules}`,
};

export async function disks(): Promise<Disk[]> {
  return Promise.all([
    softwareDisk('corpus', await fingerprintTree(fixturesDir), stageFixtures),
    softwareDisk('corpus-deb', fingerprint(servicePackages.join()), unpackServices),
    softwareDisk('corpus-npm', await fingerprintTree(packagesDir), installNpmTools),
    condaDisk('corpus-conda', ['aichat=0.30.0']),
  ]);
}

async function fingerprintTree(dir: string): Promise<string> {
  const entries = await readdir(dir, { recursive: true, withFileTypes: true });
  const files = entries.filter((entry) => entry.isFile()).map((file) => join(file.parentPath, file.name));
  return fingerprint(Buffer.concat(await Promise.all(files.sort().map((file) => readFile(file)))));
}

async function stageFixtures(dir: string): Promise<void> {
  await cp(fixturesDir, dir, { recursive: true });
  const entryPoints = ['server.ts', 'services.ts', 'ci-runner.ts', 'monitor.ts'].map((name) =>
    join(fixturesDir, name),
  );
  await build({
    entryPoints,
    outdir: dir,
    bundle: true,
    platform: 'node',
    format: 'esm',
    outExtension: { '.js': '.mjs' },
  });
  await runOnHost('go', ['build', '-o', 'loop', 'loop.go'], join(dir, 'loops'));
  await runOnHost('autoconf', ['--output=configure'], join(dir, 'projects/c'));
  await rm(join(dir, 'projects/c/autom4te.cache'), { recursive: true });
}

async function unpackServices(dir: string): Promise<void> {
  await unpackPackages(servicePackages, dir);
  // The disk is read-only, so Python would otherwise compile each module at every start.
  await runOnHost('/usr/bin/python3', ['-m', 'compileall', '-q', '-x', '/test/', pythonModules], dir);
}

async function installNpmTools(dir: string): Promise<void> {
  await cp(packagesDir, dir, { recursive: true });
  await runOnHost(
    'npm',
    ['ci', '--legacy-peer-deps', '--prefix', dir, '--ignore-scripts', '--no-audit', '--loglevel=error'],
    dir,
  );
}
