import { toJson } from '../../base/json-text.js';
import type { JournalEvent } from '../../core/journal/event.js';
import { shortened } from '../../core/journal/queue.js';
import { MAX_LINE_BYTES, SHORT_TEXT_LENGTH } from './limits.js';

/** Formats an event as `log --json` does, without an `id`, on one line of at most MAX_LINE_BYTES. */
export function eventLine(event: JournalEvent): string {
  const line = toJson(event);
  return Buffer.byteLength(line) <= MAX_LINE_BYTES ? line : toJson(shortened(event, SHORT_TEXT_LENGTH));
}
