/** A confined process can cause events at will, so everything that holds them is bounded. */

/** The default size for denials, and separately for allowed acts. Beyond it, the oldest are dropped. */
export const MAX_JOURNAL_BYTES = 512 * 1024 * 1024;
/** What the write-ahead log shrinks back to after a large batch. */
export const WAL_BYTES = 8 * 1024 * 1024;

export const BATCH_MS = 100;
/** A batch of this size is written without waiting. */
export const FULL_BATCH_EVENTS = 2000;

/** Both limits apply separately to denials and to allowed acts. */
export const MAX_QUEUED_EVENTS = 50_000;
export const MAX_QUEUED_CHARACTERS = 16 * 1024 * 1024;
/** Twice PATH_MAX. Longer text loses its middle, marked with an ellipsis. */
export const MAX_TEXT_LENGTH = 8192;
/** An event whose act is longer than this, as JSON, is stored without the act. */
export const MAX_ACT_LENGTH = 32_768;

/** One read scans at most this many ids, and stops early once it has this many characters. */
export const PAGE_IDS = 25_000;
export const PAGE_CHARACTERS = 96 * 1024;
export const PAGE_NEIGHBOURHOODS = 500;
