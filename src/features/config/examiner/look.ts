/** A look is one read of a config file by an examiner. Errors are returned in `problem`, not thrown. */
import { fstatSync, lstatSync, readlinkSync, type Stats } from 'node:fs';
import { dirname, resolve } from 'node:path';
import type { Bytes } from '../../../base/bytes.js';
import { Unreadable } from '../../../base/unreadable.js';
import { rawPath, realPath } from '../../../sys/real-path.js';
import { contentsDigest, entriesIn } from '../entries.js';
import { exposureOf } from './exposure.js';
import { reach, readWhole, realNameOf, using } from './handles.js';
import type { Look, Questions } from './protocol.js';
import { secrecyOf } from './secrecy.js';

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

function lookAtFile(handle: number, found: Stats, { readings, maxBytes, originals, stamp }: Asked): Look {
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
      originals ? entry : { ...entry, original: undefined },
    );
    const secret = stamp ? readings.find(({ format }) => format === 'secret') : undefined;
    const secrecy = secret && secrecyOf(realNameOf(handle), bytes, secret.secretIfToken);
    return { ...look, entries, secrecy, contents: contentsDigest(bytes) };
  } catch (error) {
    return { ...look, problem: describeFault(error) };
  }
}

/** `stamp` has the kernel record the file's identity, and is called before the file is read. */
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
