/** Turns ssh's keys and signatures into Node's: Ed25519 (RFC 8709), ECDSA (RFC 5656) and RSA (RFC 8332). */
import {
  createPrivateKey,
  createPublicKey,
  type JsonWebKey,
  type KeyObject,
  sign,
  verify,
} from 'node:crypto';
import { attempt } from '../../../base/attempt.js';
import { SecretError } from '../secret-value.js';
import { Malformed, WireReader, wireInteger, wireStrings } from './wire.js';

const ED25519 = 'ssh-ed25519';
const RSA = 'ssh-rsa';
/** SHA-1 is left out, since its signatures can be forged. */
const RSA_HASHES = new Map([
  ['rsa-sha2-256', 'sha256'],
  ['rsa-sha2-512', 'sha512'],
]);
const CURVES = new Map([
  ['ecdsa-sha2-nistp256', { crv: 'P-256', hash: 'sha256', bytes: 32 }],
  ['ecdsa-sha2-nistp384', { crv: 'P-384', hash: 'sha384', bytes: 48 }],
  ['ecdsa-sha2-nistp521', { crv: 'P-521', hash: 'sha512', bytes: 66 }],
]);
const OPENSSH_MAGIC = 'openssh-key-v1\0';

export interface PrivateKey {
  /** The public key, in ssh's form. */
  blob: Buffer;
  /** Undefined for an algorithm that is not this key's. */
  sign(algorithm: string, data: Buffer): Buffer | undefined;
}

const encoded = (bytes: Buffer): string => bytes.toString('base64url');
const decoded = (text = ''): Buffer => Buffer.from(text, 'base64url');

function padded(bytes: Buffer, length: number): Buffer {
  return Buffer.concat([Buffer.alloc(Math.max(0, length - bytes.length)), bytes]);
}

function readPublicPart(type: string, fields: WireReader): JsonWebKey {
  if (type === ED25519) return { kty: 'OKP', crv: 'Ed25519', x: encoded(fields.string()) };
  if (type === RSA) return { kty: 'RSA', e: encoded(fields.integer()), n: encoded(fields.integer()) };
  const curve = CURVES.get(type);
  if (!curve) throw new Malformed('an unknown type of key');
  const [, point] = [fields.string(), fields.string().subarray(1)];
  return {
    kty: 'EC',
    crv: curve.crv,
    x: encoded(point.subarray(0, curve.bytes)),
    y: encoded(point.subarray(curve.bytes)),
  };
}

/** The exponent modulo one less than a prime, which Node needs and OpenSSH does not store. */
function reduced(exponent: Buffer, prime: Buffer): string {
  const [dividend = 0n, divisor = 0n] = [exponent, prime].map((bytes) =>
    BigInt(`0x${bytes.toString('hex')}`),
  );
  const digits = (dividend % (divisor - 1n)).toString(16);
  return encoded(Buffer.from(digits.padStart(digits.length + (digits.length % 2), '0'), 'hex'));
}

function readPrivatePart(fields: WireReader): JsonWebKey {
  const type = fields.text();
  if (type !== RSA) {
    const key = readPublicPart(type, fields);
    const curve = CURVES.get(type);
    return {
      ...key,
      d: encoded(curve ? padded(fields.integer(), curve.bytes) : fields.string().subarray(0, 32)),
    };
  }
  const next = (): Buffer => fields.integer();
  const { n, e, d, qi, p, q } = { n: next(), e: next(), d: next(), qi: next(), p: next(), q: next() };
  const parts = Object.entries({ n, e, d, qi, p, q }).map(([name, bytes]) => [name, encoded(bytes)]);
  return { kty: 'RSA', ...Object.fromEntries(parts), dp: reduced(d, p), dq: reduced(d, q) };
}

/** Reads OpenSSH's own format, which its PROTOCOL.key describes, or PEM. */
function importKey(text: string): KeyObject {
  const [, body] = /-----BEGIN OPENSSH PRIVATE KEY-----([^-]*)-----END/.exec(text) ?? [];
  if (body === undefined) return createPrivateKey(text);
  const file = new WireReader(Buffer.from(body, 'base64'));
  if (file.take(OPENSSH_MAGIC.length).toString() !== OPENSSH_MAGIC || file.text() !== 'none')
    throw new Malformed('not an unencrypted key');
  // Skips the key derivation's name and options, the number of keys, and the public key.
  const [, , , , secret] = [
    file.string(),
    file.string(),
    file.number(),
    file.string(),
    new WireReader(file.string()),
  ];
  // Skips the two numbers that show whether a passphrase was right.
  secret.take(8);
  return createPrivateKey({ key: readPrivatePart(secret), format: 'jwk' });
}

function blobOf(key: KeyObject): Buffer {
  const { kty, crv, x, y, e, n } = key.export({ format: 'jwk' });
  if (kty === 'RSA') return wireStrings(RSA, wireInteger(decoded(e)), wireInteger(decoded(n)));
  if (crv === 'Ed25519') return wireStrings(ED25519, decoded(x));
  const [type] = [...CURVES].find(([, curve]) => curve.crv === crv) ?? [];
  if (!type) throw new Malformed('an unknown type of key');
  return wireStrings(
    type,
    type.slice('ecdsa-sha2-'.length),
    Buffer.concat([Buffer.of(4), decoded(x), decoded(y)]),
  );
}

/** Returns the hash to sign with, which is null for Ed25519, or undefined if the two do not go together. */
function hashFor(type: string, algorithm: string): string | null | undefined {
  if (type === RSA) return RSA_HASHES.get(algorithm);
  return type === algorithm ? (CURVES.get(type)?.hash ?? null) : undefined;
}

/** Throws a SecretError, which quotes no part of the text. */
export function readPrivateKey(text: string): PrivateKey {
  const key = attempt(() => importKey(text));
  const blob = key && attempt(() => blobOf(key));
  if (!key || !blob)
    throw new SecretError(
      'an ssh key must be a private Ed25519, ECDSA or RSA key with no passphrase, as ssh-keygen -N "" makes',
    );
  const type = new WireReader(blob).text();
  return {
    blob,
    sign(algorithm, data) {
      const hash = hashFor(type, algorithm);
      if (hash === undefined) return undefined;
      const signature = sign(hash, data, { key, dsaEncoding: 'ieee-p1363' });
      const half = signature.length / 2;
      const pair = [signature.subarray(0, half), signature.subarray(half)];
      return wireStrings(algorithm, CURVES.has(type) ? wireStrings(...pair.map(wireInteger)) : signature);
    },
  };
}

/** False also for a key or signature that is malformed, and for a certificate. */
export function isSignedBy(blob: Buffer, data: Buffer, signature: Buffer): boolean {
  const check = (): boolean => {
    const [keyFields, fields] = [new WireReader(blob), new WireReader(signature)];
    const type = keyFields.text();
    const key = createPublicKey({ key: readPublicPart(type, keyFields), format: 'jwk' });
    const hash = hashFor(type, fields.text());
    let bytes = fields.string();
    const curve = CURVES.get(type);
    if (curve) {
      const pair = new WireReader(bytes);
      bytes = Buffer.concat([pair.integer(), pair.integer()].map((each) => padded(each, curve.bytes)));
    }
    return hash !== undefined && verify(hash, data, { key, dsaEncoding: 'ieee-p1363' }, bytes);
  };
  return attempt(check) ?? false;
}
