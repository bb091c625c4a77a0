/** Undoes a reply's Content-Encoding, so that the reply can be searched for the secret. */
import type { Transform } from 'node:stream';
import { createBrotliDecompress, createGunzip, createInflate } from 'node:zlib';

const DECODERS = new Map<string, () => Transform>([
  ['gzip', createGunzip],
  ['x-gzip', createGunzip],
  ['deflate', createInflate],
  ['br', createBrotliDecompress],
]);
/** Servers put these in the header by mistake. None changes the bytes of a secret, which is ASCII. */
const NOT_A_CODING = /^(|identity|none|binary|[78]bit|utf-?8|(us-)?ascii|iso-8859-\d+|windows-125\d)$/;
const MAX_CODINGS = 3;

/** Returns the decoders in the order to apply them, or undefined if a coding is not known. */
export function decodersFor(contentEncoding: string): Transform[] | undefined {
  const codings = contentEncoding
    .toLowerCase()
    .split(',')
    .map((coding) => coding.trim())
    .filter((coding) => !NOT_A_CODING.test(coding));
  if (codings.length > MAX_CODINGS || !codings.every((coding) => DECODERS.has(coding))) return undefined;
  return codings.reverse().flatMap((coding) => DECODERS.get(coding)?.() ?? []);
}
