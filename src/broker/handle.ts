/** What an agent holds in place of a secret. It works only at the gateway, and only from one neighbourhood. */
import { randomBytes } from 'node:crypto';

const HANDLE = /agh_[0-9a-f]{40}/;

export function newHandle(): string {
  return `agh_${randomBytes(20).toString('hex')}`;
}

/** In a header's value or a variable's, plain or as basic auth. */
export function findHandle(text: string): string | undefined {
  const plain = /^basic /i.test(text) ? Buffer.from(text.slice('basic '.length), 'base64').toString() : text;
  return (HANDLE.exec(text) ?? HANDLE.exec(plain))?.[0];
}
