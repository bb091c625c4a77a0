/** Reads one config file. Whatever is wrong with it comes back as a problem. */
import { fstatSync, lstatSync, readlinkSync, type Stats } from 'node:fs';
import { dirname, resolve } from 'node:path';
import { rawPath, realPath } from '../../host/real-path.js';
import type { Bytes } from '../../policy/model.js';
import { contentsDigest, entriesIn } from '../entries.js';
import { Unreadable } from '../formats/format.js';
import { exposureOf } from './exposure.js';
import { reach, readWhole, realNameOf, using } from './handles.js';
import type { Look, Questions } from './protocol.js';

type Asked = Questions['look']['send'];

function describeFault(error: unknown): string {
  if (error instanceof Unreadable) return error.message;
  return `cannot be read (${(error as NodeJS.ErrnoException).code ?? (error as Error).name})`;
}

function lookAtLink(path: Bytes): Look {
  const written = readlinkSync(rawPath(path), 'latin1');
  const target = resolve(dirname(path), written);
  // A `..` after a name could climb out of another link.
  const isDirect = /^(\.\.?\/)*(?!.*\.\.)/s.test(written) && realPath(target) === target;
  return { kind: 'link', entries: [], problem: 'is a symbolic link', target: isDirect ? target : undefined };
}

function lookAtFile(handle: number, found: Stats, { readings, maxBytes, mixed }: Asked): Look {
  const look: Look = {
    kind: 'file',
    entries: [],
    size: found.size,
    hasOtherNames: found.nlink > 1,
    exposure: exposureOf(handle, found),
  };
  if (readings.length === 0) return look;
  try {
    const bytes = readWhole(handle, found.size, maxBytes);
    const entries = entriesIn(bytes, readings).map((entry) =>
      mixed ? entry : { ...entry, original: undefined },
    );
    return { ...look, entries, contents: contentsDigest(bytes) };
  } catch (error) {
    return { ...look, problem: describeFault(error) };
  }
}

/** `stamp` has the kernel note the file, before anything about it is read. */
export function look(asked: Asked, stamp: (handle: number) => void): Look {
  const { path, followIn } = asked;
  try {
    const follow =
      followIn !== undefined && (followIn === '/' || lstatSync(rawPath(followIn)).uid === process.getuid?.());
    return using(reach(path, follow), (handle): Look => {
      const real = realNameOf(handle);
      if (real !== path && !follow) return { kind: 'missing', entries: [] };
      if (fstatSync(handle).isDirectory()) return { kind: 'directory', entries: [] };
      if (asked.stamp) stamp(handle);
      const found = fstatSync(handle);
      const owner = found.uid;
      if (found.isSymbolicLink()) return { ...lookAtLink(path), owner };
      if (found.isFile())
        return { ...lookAtFile(handle, found, asked), owner, target: real === path ? undefined : real };
      return {
        kind: 'other',
        entries: [],
        owner,
        problem: found.isFIFO() ? 'is a FIFO' : 'is not a regular file',
      };
    });
  } catch (error) {
    const { code } = error as NodeJS.ErrnoException;
    if (code === 'ENOENT' || code === 'ENOTDIR') return { kind: 'missing', entries: [] };
    return { kind: 'other', entries: [], problem: describeFault(error) };
  }
}
