import { toJson } from '../host/json-text.js';
import type { JournalEvent } from '../journal/event.js';
import { shortened } from '../journal/queue.js';
import { MAX_LINE_BYTES, SHORT_TEXT_LENGTH } from './limits.js';

/** As `log --json` prints it, but without an `id`. No text can end the line or make it too long. */
export function eventLine(event: JournalEvent): string {
  const line = toJson(event);
  return Buffer.byteLength(line) <= MAX_LINE_BYTES ? line : toJson(shortened(event, SHORT_TEXT_LENGTH));
}
