/** Hashes a program, if the file is still exactly what the kernel ran. */
import { createHash } from 'node:crypto';
import { type BigIntStats, lstatSync, realpathSync } from 'node:fs';
import { open } from 'node:fs/promises';
import { CAREFULLY } from '../../../sys/plain-files.js';
import { rawPath } from '../../../sys/real-path.js';
import type { Answers, FileQuestion } from './protocol.js';

const MAX_PROGRAM_BYTES = 1 << 30;
const CHUNK_BYTES = 256 * 1024;

export async function describeFile(question: FileQuestion): Promise<Answers['file'] | undefined> {
  const isSame = (found: BigIntStats): boolean =>
    found.isFile() &&
    String(found.ino) === question.inode &&
    String(found.size) === question.size &&
    String(found.ctimeNs) === question.changed;
  const path = realpathSync.native(rawPath(question.path), 'latin1');
  if (!isSame(lstatSync(rawPath(path), { bigint: true }))) return undefined;
  const size = Number(question.size);
  if (!question.hash || size > MAX_PROGRAM_BYTES) return { path };

  const handle = await open(rawPath(path), CAREFULLY);
  try {
    const hash = createHash('sha256');
    const chunk = Buffer.allocUnsafe(Math.min(size, CHUNK_BYTES));
    for (let position = 0; position < size; ) {
      const { bytesRead } = await handle.read(chunk, 0, chunk.length, position);
      if (bytesRead === 0) return undefined;
      hash.update(chunk.subarray(0, bytesRead));
      position += bytesRead;
    }
    return isSame(await handle.stat({ bigint: true })) ? { path, sha256: hash.digest('hex') } : undefined;
  } finally {
    await handle.close();
  }
}
