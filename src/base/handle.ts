/** What an agent holds in place of a secret. It works only at the gateway, from one neighbourhood. */
import { randomBytes } from 'node:crypto';

const HANDLE = /agh_[0-9a-f]{40}/;

export function newHandle(): string {
  return `agh_${randomBytes(20).toString('hex')}`;
}

/** Finds a handle in the value of a header or variable, in plain text or encoded as basic auth. */
export function findHandle(text: string): string | undefined {
  const plain = /^basic /i.test(text) ? Buffer.from(text.slice('basic '.length), 'base64').toString() : text;
  return (HANDLE.exec(text) ?? HANDLE.exec(plain))?.[0];
}
