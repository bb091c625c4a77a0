/** Where each NFS mount begins, which only the kernel knows: see bpf/lsm/files/nfs_roots.bpf.c. */
import { readFileSync } from 'node:fs';
import { NFS_ROOT } from '../abi/generated.js';
import type { Mount } from '../sys/mounts.js';
import { decodePrefix, words } from './encoding.js';
import { openMap, pinnedLink } from './programs.js';

export function isNfs({ type }: Mount): boolean {
  return type === 'nfs' || type === 'nfs4';
}

export class NfsRoots {
  private readonly roots = openMap('nfs_roots');
  private readonly iterator = pinnedLink('find_nfs_roots');
  private known = new Map<string, Mount>();

  /** Gives each NFS mount the root and file system number that the kernel has, or drops it if unknown. */
  correct(mounts: Mount[]): Mount[] {
    if (mounts.some(isNfs)) readFileSync(this.iterator);
    const earlier = this.known;
    this.known = new Map();
    const corrected = mounts.flatMap((mount) => {
      if (!isNfs(mount)) return mount;
      const key = JSON.stringify(mount);
      // The kernel's walk takes no lock, and can miss a mount while others come and go.
      const found = this.read(mount) ?? earlier.get(key);
      if (found) this.known.set(key, found);
      return found ?? [];
    });
    for (const key of this.roots.keys()) this.roots.delete(key);
    return corrected;
  }

  private read(mount: Mount): Mount | undefined {
    const entry = this.roots.get(words(mount.id));
    const root = entry && decodePrefix(entry.subarray(NFS_ROOT.root));
    return entry && root ? { ...mount, device: entry.readUInt32LE(NFS_ROOT.fs), root } : undefined;
  }
}
