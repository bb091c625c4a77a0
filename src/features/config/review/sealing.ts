/** Encrypts stored values that hold a secret, which an undo must be able to restore after a crash. */
import { createCipheriv, createDecipheriv, randomBytes } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { attempt } from '../../../base/attempt.js';
import { prepareFile } from '../../../sys/stored.js';

const CIPHER = 'aes-256-gcm';
const [KEY_BYTES, NONCE_BYTES, TAG_BYTES] = [32, 12, 16];

export class Sealing {
  private key?: Buffer;

  /** With no file, the key lasts as long as the process. */
  constructor(private readonly keyFile?: string) {
    this.key = keyFile ? attempt(() => Buffer.from(readFileSync(keyFile, 'utf8'), 'hex')) : undefined;
  }

  seal(value: unknown): string {
    const nonce = randomBytes(NONCE_BYTES);
    const cipher = createCipheriv(CIPHER, this.keyToSealWith(), nonce);
    const sealed = [cipher.update(JSON.stringify(value)), cipher.final()];
    return Buffer.concat([nonce, cipher.getAuthTag(), ...sealed]).toString('base64');
  }

  /** Returns undefined if the value was sealed under another key. */
  open<Value>(sealed: string): Value | undefined {
    const bytes = Buffer.from(sealed, 'base64');
    return attempt(() => {
      const decipher = createDecipheriv(CIPHER, this.key as Buffer, bytes.subarray(0, NONCE_BYTES));
      decipher.setAuthTag(bytes.subarray(NONCE_BYTES, NONCE_BYTES + TAG_BYTES));
      const text = [decipher.update(bytes.subarray(NONCE_BYTES + TAG_BYTES)), decipher.final()];
      return JSON.parse(Buffer.concat(text).toString());
    });
  }

  private keyToSealWith(): Buffer {
    if (this.key?.length === KEY_BYTES) return this.key;
    const key = randomBytes(KEY_BYTES);
    if (this.keyFile) prepareFile(this.keyFile, key.toString('hex'), 0o600)();
    this.key = key;
    return key;
  }
}
