import { mkdir, rm, truncate, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { cached } from './cache.js';
import { runOnHost } from './host.js';

/** Appears in the guest as /dev/disk/NAME. */
export interface Disk {
  name: string;
  file: string;
  readOnly: boolean;
}

// The files are sparse, so room that is not used costs nothing.
const diskBytes = 4 * 2 ** 30;

export async function createBlankDisk(name: string, dir: string): Promise<Disk> {
  const file = join(dir, `${name}.img`);
  await writeFile(file, '');
  await truncate(file, diskBytes);
  return { name, file, readOnly: false };
}

/** Makes an ext4 disk. In it `contentsDir` belongs to root, and everyone can read it. */
export async function createExt4Disk(name: string, dir: string, contentsDir?: string): Promise<Disk> {
  const disk = await createBlankDisk(name, dir);
  const args = ['-q', '-t', 'ext4', '-O', '^has_journal,^metadata_csum,^uninit_bg', '-N', '131072'];
  if (contentsDir) {
    await runOnHost('chmod', ['-R', 'a+rX,go-w', contentsDir]);
    args.push('-d', contentsDir);
  }
  await runOnHost('fakeroot', ['mke2fs', ...args, disk.file]);
  return disk;
}

/** A cached read-only disk that the guest mounts at /opt/NAME. It is built again when `version` changes. */
export async function softwareDisk(
  name: string,
  version: string,
  install: (dir: string) => Promise<unknown>,
): Promise<Disk> {
  const diskName = `opt-${name}`;
  const dir = await cached(`${name}-${version}`, async (partial) => {
    const contents = join(partial, 'contents');
    await mkdir(contents);
    await install(contents);
    await createExt4Disk(diskName, partial, contents);
    await rm(contents, { recursive: true });
  });
  return { name: diskName, file: join(dir, `${diskName}.img`), readOnly: true };
}
