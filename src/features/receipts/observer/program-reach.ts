/** Finds whether the user could have put a program where it is, and whether git tracks it there. */
import { accessSync, constants, realpathSync, statSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { attempt } from '../../../base/attempt.js';
import { BoundedMap } from '../../../base/bounded-map.js';
import type { Bytes } from '../../../base/bytes.js';
import { findRepository } from '../../../sys/git/head.js';
import { readTrackedNames } from '../../../sys/git/index-names.js';
import { changeTime, lineOfDirectories } from '../../../sys/plain-files.js';
import { rawPath } from '../../../sys/real-path.js';
import type { Answers, Place, Reach } from './protocol.js';

const MAX_INDEXES = 4;

/** An owner can always grant itself the right to write. */
function isWritable(path: Bytes): boolean {
  const { uid, mode } = statSync(rawPath(path));
  if (uid === process.getuid?.()) return true;
  // The group's bits also bound an ACL. Testing them first saves an exception for each system directory.
  const isShared = (mode & (constants.S_IWGRP | constants.S_IWOTH)) !== 0;
  return isShared && (attempt(() => accessSync(rawPath(path), constants.W_OK) ?? true) ?? false);
}

export class ProgramReach {
  /** The tracked names, by index and its change time. */
  private readonly indexes = new BoundedMap<string, Set<Bytes>>(MAX_INDEXES);

  /** Throws unless the path still leads to the file that ran. */
  describe({ path, inode }: Place, cwd: Bytes): Answers['reach'] {
    const real = realpathSync.native(rawPath(path), 'latin1');
    if (String(statSync(rawPath(real), { bigint: true }).ino) !== inode) throw new Error('another file ran');
    const reachOf = (each: Bytes): Reach => {
      const isOpen = lineOfDirectories(each).some(isWritable);
      return { path: each, isWritable: isOpen, isTracked: isOpen && this.isTracked(each, cwd) };
    };
    const named = reachOf(path);
    return { named, real: real === path ? named : reachOf(real) };
  }

  private isTracked(path: Bytes, cwd: Bytes): boolean {
    const repository = findRepository(cwd);
    if (!repository || !lineOfDirectories(dirname(path)).includes(repository.workTree)) return false;
    const { workTree, own } = repository;
    const key = `${changeTime(join(own, 'index'))} ${own}`;
    const names = this.indexes.get(key) ?? new Set(readTrackedNames(own));
    this.indexes.set(key, names);
    return names.has(join(path).slice(workTree.length + 1));
  }
}
