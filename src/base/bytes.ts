import { isUtf8 } from 'node:buffer';

/** A path or name as the kernel sees it: one character per byte, so that it need not be UTF-8. */
export type Bytes = string;

const NON_ASCII = /[\u0080-\uffff]/;

export function isAscii(text: string): boolean {
  return !NON_ASCII.test(text);
}

export function toBytes(text: string): Bytes {
  return isAscii(text) ? text : Buffer.from(text, 'utf8').toString('latin1');
}

/** For display: a byte that is no part of valid UTF-8 is shown as `\xNN`. */
export function fromBytes(bytes: Bytes): string {
  if (isAscii(bytes)) return bytes;
  return bytes.replace(
    /[\xc2-\xdf][\x80-\xbf]|[\xe0-\xef][\x80-\xbf]{2}|[\xf0-\xf4][\x80-\xbf]{3}|[\x80-\xff]/g,
    (sequence) => {
      const buffer = Buffer.from(sequence, 'latin1');
      return isUtf8(buffer) ? buffer.toString('utf8') : buffer.toString('hex').replace(/../g, '\\x$&');
    },
  );
}
