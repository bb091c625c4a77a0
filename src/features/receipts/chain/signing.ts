/** The host's Ed25519 key, and DSSE envelopes: https://github.com/secure-systems-lab/dsse */
import {
  createPrivateKey,
  createPublicKey,
  generateKeyPairSync,
  hash,
  type KeyObject,
  sign,
  verify,
} from 'node:crypto';
import { existsSync, mkdirSync, readFileSync, rmSync } from 'node:fs';
import { dirname } from 'node:path';
import { attempt } from '../../../base/attempt.js';
import { prepareFile, syncDirectory } from '../../../sys/stored.js';

const PUBLIC_PEM = /-----BEGIN PUBLIC KEY-----[^-]*-----END PUBLIC KEY-----/g;

export interface Envelope {
  payloadType: string;
  payload: string;
  signatures: { keyid: string; sig: string }[];
}

export function sha256(data: string | Buffer): string {
  return hash('sha256', data);
}

/** Encoding a key is slow, and each of a fleet's exports is looked up among all its keys. */
const keyIds = new WeakMap<KeyObject, string>();

/** The SHA-256 of the public key in DER. */
export function keyIdOf(publicKey: KeyObject): string {
  const keyId = keyIds.get(publicKey) ?? sha256(publicKey.export({ type: 'spki', format: 'der' }));
  keyIds.set(publicKey, keyId);
  return keyId;
}

export function pemOf(publicKey: KeyObject): string {
  return publicKey.export({ type: 'spki', format: 'pem' }) as string;
}

function store(file: string, text: string, mode: number): void {
  // A file that a crash left behind would keep its own mode.
  rmSync(`${file}.new`, { force: true });
  prepareFile(file, text, mode)();
  syncDirectory(dirname(file));
}

/** The new keys come first, because OpenSSL and the first release read only a file's first key. */
export function addPublicKeys(file: string, pems: string): void {
  const before = existsSync(file) ? readFileSync(file, 'utf8') : '';
  const valid = `${pems}${before}`
    .match(PUBLIC_PEM)
    ?.flatMap((pem) => attempt(() => pemOf(createPublicKey(pem))) ?? []);
  const after = [...new Set(valid)].join('');
  if (after === before) return;
  mkdirSync(dirname(file), { recursive: true, mode: 0o755 });
  store(file, after, 0o644);
}

export function generateKey(privateFile: string): void {
  const { privateKey } = generateKeyPairSync('ed25519');
  store(privateFile, privateKey.export({ type: 'pkcs8', format: 'pem' }) as string, 0o600);
}

/** Makes the key if there is none, and publishes its public half beside the earlier ones. */
export function ensureKey(privateFile: string, publicFile: string): void {
  if (!existsSync(privateFile)) generateKey(privateFile);
  addPublicKeys(publicFile, pemOf(createPublicKey(readFileSync(privateFile))));
}

/** What is signed. The type is part of it, so that no signature serves for another kind of payload. */
function preAuthenticationEncoding(type: string, payload: Buffer): Buffer {
  return Buffer.concat([
    Buffer.from(`DSSEv1 ${Buffer.byteLength(type)} ${type} ${payload.length} `),
    payload,
  ]);
}

export class Signer {
  readonly publicKey: KeyObject;
  readonly keyId: string;
  private readonly privateKey: KeyObject;

  constructor(
    pem: string | Buffer,
    /** The keys that this one has just replaced, and that the stored chain may still be signed with. */
    readonly predecessors: KeyObject[] = [],
  ) {
    this.privateKey = createPrivateKey(pem);
    this.publicKey = createPublicKey(this.privateKey);
    this.keyId = keyIdOf(this.publicKey);
  }

  seal(payloadType: string, payload: Buffer): Envelope {
    const sig = sign(null, preAuthenticationEncoding(payloadType, payload), this.privateKey).toString(
      'base64',
    );
    return { payloadType, payload: payload.toString('base64'), signatures: [{ keyid: this.keyId, sig }] };
  }
}

export function isEnvelope(value: unknown): value is Envelope {
  const { payloadType, payload, signatures } = (value ?? {}) as Partial<Envelope>;
  return (
    typeof payloadType === 'string' &&
    typeof payload === 'string' &&
    Array.isArray(signatures) &&
    signatures.every((signature) => typeof signature?.sig === 'string')
  );
}

/** The payload, if this key signed it as one of this type. */
export function openEnvelope(envelope: Envelope, type: string, publicKey: KeyObject): Buffer | undefined {
  const payload = Buffer.from(envelope.payload, 'base64');
  // Node's decoder skips invalid base64, so require that the payload encodes back to the same text.
  if (envelope.payloadType !== type || payload.toString('base64') !== envelope.payload) return undefined;
  const signed = preAuthenticationEncoding(type, payload);
  const holds = envelope.signatures.some(({ sig }) =>
    verify(null, signed, publicKey, Buffer.from(sig, 'base64')),
  );
  return holds ? payload : undefined;
}
