import { randomBytes } from 'node:crypto';
import { cp, mkdir, readdir, readFile, symlink, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { build } from 'esbuild';
import { createExt4Disk, type Disk } from './disk.js';
import { runOnHost } from './host.js';
import { machineDir, vmDir } from './paths.js';
import { stageBuild, stageDependencies, stageInstalledProduct } from './product.js';

const directories = ['root', 'srv', 'mnt', 'var/lib', 'var/log', 'var/cache', 'var/tmp', 'etc/ssl/certs'];
const links = {
  bin: 'usr/bin',
  sbin: 'usr/sbin',
  lib: 'usr/lib',
  lib64: 'usr/lib64',
  'var/run': '../run',
  'etc/mtab': '../proc/self/mounts',
  'etc/os-release': '../usr/lib/os-release',
};
/** Indexes of the host's /usr, without which `awk`, `cc` and some libraries are not found. */
const usrIndexes = ['/etc/alternatives', '/etc/ld.so.cache'];

export async function createRootDisk(workDir: string, installPrefix: string | undefined): Promise<Disk> {
  const root = join(workDir, 'root');
  await cp(join(machineDir, 'root'), root, { recursive: true });
  await Promise.all([
    stageSystem(root),
    stageProduct(join(root, 'opt/agentguard'), installPrefix),
    stageGuestPrograms(join(root, 'opt/guest')),
    bundleMocks(join(root, 'opt/machine/mocks.cjs')),
  ]);
  return createExt4Disk('root', workDir, root);
}

export async function stageGuestPrograms(dir: string): Promise<void> {
  await cp(join(vmDir, 'guest'), dir, { recursive: true });
}

async function stageSystem(root: string): Promise<void> {
  for (const directory of directories) await mkdir(join(root, directory), { recursive: true });
  for (const [path, target] of Object.entries(links)) await symlink(target, join(root, path));
  await runOnHost('cp', ['-RP', ...usrIndexes, join(root, 'etc')]);
  await writeFile(join(root, 'etc/machine-id'), `${randomBytes(16).toString('hex')}\n`);
  await writeFile(join(root, 'etc/ssl/certs/ca-certificates.crt'), await publicCertificates());
}

async function publicCertificates(): Promise<Buffer> {
  const dir = '/usr/share/ca-certificates/mozilla';
  return Buffer.concat(await Promise.all((await readdir(dir)).map((name) => readFile(join(dir, name)))));
}

async function stageProduct(dir: string, installPrefix: string | undefined): Promise<void> {
  if (installPrefix) await stageInstalledProduct(installPrefix, dir);
  else await Promise.all([stageBuild(dir), stageDependencies(dir)]);
}

export async function bundleMocks(outfile: string): Promise<void> {
  await build({ entryPoints: [join(vmDir, 'mocks/main.ts')], outfile, bundle: true, platform: 'node' });
}
