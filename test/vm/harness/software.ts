import { cp, readdir, realpath, rm, symlink } from 'node:fs/promises';
import { join } from 'node:path';
import { agentDisk, condaAgentDisk } from './agent-disk.js';
import { fingerprint } from './cache.js';
import { type Disk, softwareDisk } from './disk.js';
import { runOnHost } from './host.js';

/** Unpacked and never installed, because installing them would start them on the host. */
const serverPackages = [
  ...['openssh-server', 'nscd', 'keyutils'],
  ...['systemd-resolved', 'libnss-resolve', 'libsystemd-shared', 'libapparmor1', 'libip4tc2'],
  ...['dbus-daemon', 'libdbus-1-3'],
  ...['crun', 'libyajl2', 'libseccomp2'],
  ...['nfs-kernel-server', 'nfs-common', 'rpcbind'],
  ...['libtirpc3', 'libtirpc-common', 'libsqlite3-0', 'libxml2', 'libkeyutils1'],
  ...['dosfstools', 'libnss-extrausers'],
];

const podmanPackages = [
  ...['podman', 'conmon', 'slirp4netns', 'libslirp0', 'libglib2.0-0', 'libdevmapper1.02.1', 'libsubid4'],
  ...['libgpgme11', 'libassuan0', 'netavark'],
];

/** The disks under /opt. Node programs start far faster from a disk than over 9p. */
export async function softwareDisks(): Promise<Disk[]> {
  const slow = process.env.AGENTGUARD_TEST_SLOW ? await slowDisks() : [];
  return Promise.all([
    softwareDisk('node', process.version, copyNode),
    softwareDisk('servers', fingerprint(serverPackages.join()), (dir) => unpackPackages(serverPackages, dir)),
    agentDisk('agents', 'standard'),
    ...slow,
  ]);
}

async function slowDisks(): Promise<Disk[]> {
  const hasMicromamba = (await runOnHost('sh', ['-c', 'command -v micromamba || true'])) !== '';
  if (!hasMicromamba) process.stderr.write('micromamba is not installed, so the guest has no crush\n');
  return Promise.all([
    softwareDisk('podman', fingerprint(podmanPackages.join()), (dir) => unpackPackages(podmanPackages, dir)),
    agentDisk('slow-agents', 'slow'),
    agentDisk('corpus-agents', 'corpus'),
    ...(hasMicromamba ? [condaAgentDisk('conda-agents')] : []),
  ]);
}

export async function unpackPackages(packages: string[], dir: string): Promise<void> {
  await runOnHost('apt-get', ['download', '-qq', '-o', 'APT::Sandbox::User=root', ...packages], dir);
  for (const file of await readdir(dir)) {
    await runOnHost('dpkg-deb', ['-x', file, '.'], dir);
    await rm(join(dir, file));
  }
}

/** The host's own Node, wherever it is installed, since the addons are built for it. */
async function copyNode(dir: string): Promise<void> {
  const npmCli = await realpath((await runOnHost('sh', ['-c', 'command -v npm'])).trim());
  await cp(process.execPath, join(dir, 'bin/node'));
  await cp(join(npmCli, '../..'), join(dir, 'lib/node_modules/npm'), { recursive: true, dereference: true });
  for (const name of ['npm', 'npx']) {
    await symlink(`../lib/node_modules/npm/bin/${name}-cli.js`, join(dir, 'bin', name));
  }
}
