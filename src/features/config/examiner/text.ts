/** Reads a small file of text, such as a layer's. Errors are returned in `problem`, not thrown. */
import { fstatSync } from 'node:fs';
import { decode } from '../../../base/decode.js';
import { contentsDigest } from '../entries.js';
import { reach, readWhole, using } from './handles.js';
import type { Questions } from './protocol.js';

type Text = Questions['text']['answer'];

export function readText({ path, follow, maxBytes }: Questions['text']['send']): Text {
  try {
    return using(reach(path, follow), (handle): Text => {
      const found = fstatSync(handle);
      if (found.isSymbolicLink())
        return { text: '', problem: 'it is a symbolic link; put a copy in its place' };
      if (!found.isFile()) return { text: '', problem: 'it is not a regular file' };
      if (found.size > maxBytes) return { text: '', problem: `it is larger than ${maxBytes >> 10} KiB` };
      const bytes = readWhole(handle, found.size, maxBytes);
      const { text, fault } = decode(bytes);
      return { text, contents: contentsDigest(bytes), problem: fault?.message };
    });
  } catch (error) {
    const { code } = error as NodeJS.ErrnoException;
    return code === 'ENOENT' || code === 'ENOTDIR'
      ? { text: '' }
      : { text: '', problem: `it cannot be read (${code})` };
  }
}
