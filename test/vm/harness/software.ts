import { cp, realpath, symlink } from 'node:fs/promises';
import { join } from 'node:path';
import { type Disk, softwareDisk } from './disk.js';
import { runOnHost } from './host.js';

/** The disks under /opt. Node programs start far faster from a disk than over 9p. */
export function softwareDisks(): Promise<Disk[]> {
  return Promise.all([softwareDisk('node', process.version, copyNode)]);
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
