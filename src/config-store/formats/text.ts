import { isUtf8 } from 'node:buffer';
import { Unreadable } from './format.js';

export const BYTE_ORDER_MARK = '\ufeff';

/** The harnesses read UTF-8. To guess another encoding would be to see a file that they do not. */
export function textOf(bytes: Buffer): string {
  if (!isUtf8(bytes) || bytes.includes(0)) throw new Unreadable('is not UTF-8 text; save it as UTF-8');
  return new TextDecoder().decode(bytes);
}
