/** A confined process can cause events at will, so everything that holds them is bounded. */

/** For denials, and again for allowed acts, unless the settings say otherwise. Beyond this, the oldest go. */
export const MAX_JOURNAL_BYTES = 512 * 1024 * 1024;
/** What the write-ahead log shrinks back to after a large batch. */
export const WAL_BYTES = 8 * 1024 * 1024;

export const BATCH_MS = 100;
/** A batch of this size is written without waiting. */
export const FULL_BATCH_EVENTS = 2000;

/** Each for denials, and again for allowed acts. */
export const MAX_QUEUED_EVENTS = 50_000;
export const MAX_QUEUED_CHARACTERS = 16 * 1024 * 1024;
/** Twice PATH_MAX. Longer text loses its middle, marked with an ellipsis. */
export const MAX_TEXT_LENGTH = 8192;
/** An event whose act is longer is kept without it. */
export const MAX_ACT_LENGTH = 32_768;

/** One read looks at this many ids, and stops early once it has this much. */
export const PAGE_IDS = 25_000;
export const PAGE_CHARACTERS = 96 * 1024;
export const PAGE_NEIGHBOURHOODS = 500;
