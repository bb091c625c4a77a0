import { isUtf8 } from 'node:buffer';
import { Unreadable } from '../../../base/unreadable.js';

export const BYTE_ORDER_MARK = '\ufeff';

/** Accepts only UTF-8, as the harnesses do. Guessing another encoding would show a different file. */
export function textOf(bytes: Buffer): string {
  if (!isUtf8(bytes) || bytes.includes(0)) throw new Unreadable('is not UTF-8 text; save it as UTF-8');
  return new TextDecoder().decode(bytes);
}
