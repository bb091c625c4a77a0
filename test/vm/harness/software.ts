import { spawnSync } from 'node:child_process';
import { cp, readdir, realpath, rm, symlink } from 'node:fs/promises';
import { join } from 'node:path';
import { agentDisk, condaAgentDisk, condaDisk, npmDisk } from './agent-disk.js';
import { fingerprint } from './cache.js';
import { type Disk, softwareDisk } from './disk.js';
import { runOnHost } from './host.js';
import { vmDir } from './paths.js';

/** Unpacked and never installed, because installing them would start them on the host, or change its git. */
const serverPackages = [
  ...['openssh-server', 'nscd', 'keyutils'],
  ...['systemd-resolved', 'libnss-resolve', 'libsystemd-shared', 'libapparmor1', 'libip4tc2'],
  ...['dbus-daemon', 'libdbus-1-3'],
  ...['crun', 'libyajl2', 'libseccomp2'],
  ...['nfs-kernel-server', 'nfs-common', 'rpcbind'],
  ...['libtirpc3', 'libtirpc-common', 'libsqlite3-0', 'libxml2', 'libkeyutils1'],
  ...['dosfstools', 'libnss-extrausers', 'git-lfs'],
];

const podmanPackages = [
  ...['podman', 'conmon', 'slirp4netns', 'libslirp0', 'libglib2.0-0', 'libdevmapper1.02.1', 'libsubid4'],
  ...['libgpgme11', 'libassuan0', 'netavark'],
];

const dockerPackages = [
  ...['docker.io', 'containerd', 'runc', 'tini', 'libdevmapper1.02.1', 'containernetworking-plugins'],
  ...[
    'iptables',
    'libip4tc2',
    'libip6tc2',
    'libxtables12',
    'libnftnl11',
    'libnetfilter-conntrack3',
    'libnfnetlink0',
  ],
];

const kubernetesPackages = ['kubernetes-server=1.34', 'kubernetes-node=1.34', 'kubernetes-client=1.34'];

const toolchainPackages = [
  ...['golang-1.19-go', 'golang-1.19-src'],
  ...['pre-commit', 'python3-cfgv', 'python3-identify', 'python3-yaml'],
];

/** Large disks, which a guest gets only if it asks for them. Each is mounted at /opt/NAME. */
const extraDisks = {
  podman: (name: string) => debianDisk(name, podmanPackages),
  docker: (name: string) => debianDisk(name, dockerPackages),
  kubernetes: (name: string) => condaDisk(name, [...kubernetesPackages, 'kubernetes-helm=4.2', 'etcd=3.4']),
  'slow-agents': (name: string) => agentDisk(name, 'slow'),
  'corpus-agents': (name: string) => agentDisk(name, 'corpus'),
  'conda-agents': condaAgentDisk,
  'cloud-tools': (name: string) => condaDisk(name, ['gh=2.102', 'awscli=2.36', 'kubernetes-client=1.34']),
  'debian-tools': (name: string) => debianDisk(name, toolchainPackages),
  'npm-tools': (name: string) => npmDisk(name, join(vmDir, 'toolchains')),
};

export type Extra = keyof typeof extraDisks;
export const extraNames = Object.keys(extraDisks) as Extra[];

/** The disks of every real agent. Crush's is left out on a host that has no micromamba. */
export function everyAgent(): Extra[] {
  const hasMicromamba = spawnSync('micromamba', ['--version']).status === 0;
  if (!hasMicromamba) process.stderr.write('micromamba is not installed, so the guest has no crush\n');
  return ['slow-agents', 'corpus-agents', ...(hasMicromamba ? (['conda-agents'] as const) : [])];
}

/** The disks under /opt. Node programs start far faster from a disk than over 9p. */
export function softwareDisks(extras: Extra[] = []): Promise<Disk[]> {
  return Promise.all([
    softwareDisk('node', process.version, copyNode),
    debianDisk('servers', serverPackages),
    agentDisk('agents', 'standard'),
    ...extras.map((name) => extraDisks[name](name)),
  ]);
}

function debianDisk(name: string, packages: string[]): Promise<Disk> {
  return softwareDisk(name, fingerprint(packages.join()), (dir) => unpackPackages(packages, dir));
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
