/** The applied policy's last tables, so that a boot needs no compile and reads no home. */
import { createHash } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { rename, rm, writeFile } from 'node:fs/promises';
import { deserialize, serialize } from 'node:v8';
import { attempt } from '../../base/attempt.js';
import { releaseId } from '../../sys/release.js';
import type { Image } from './compiler/images.js';
import type { GenerationSource } from './generation.js';

const DIGEST_BYTES = 32;

interface Stored {
  release: string;
  source: GenerationSource;
  image: Image;
}

function digestOf(bytes: Buffer): Buffer {
  return createHash('sha256').update(bytes).digest();
}

/** Undefined if the file is missing or damaged. Another release's image is left out, to be compiled anew. */
export function readLastGood(file: string): { source: GenerationSource; image?: Image } | undefined {
  return attempt(() => {
    const bytes = readFileSync(file);
    const body = bytes.subarray(DIGEST_BYTES);
    if (!digestOf(body).equals(bytes.subarray(0, DIGEST_BYTES))) return undefined;
    const { release, source, image }: Stored = deserialize(body);
    return release === releaseId() ? { source, image } : { source };
  });
}

/** If this fails, the file is as it was. */
export async function writeLastGood(file: string, source: GenerationSource, image: Image): Promise<void> {
  const body = serialize({ release: releaseId(), source, image } satisfies Stored);
  try {
    await writeFile(`${file}.new`, [digestOf(body), body], { mode: 0o600, flush: true });
    await rename(`${file}.new`, file);
  } finally {
    await rm(`${file}.new`, { force: true });
  }
}
