/** A confined process can cause events at will, and a destination can be away for days. */

/** The bounds of each destination's queue. */
export const MAX_WAITING_EVENTS = 10_000;
export const MAX_WAITING_CHARACTERS = 8 * 1024 * 1024;
/** Once the queue is half full, one tree of neighbourhoods may hold only this fraction of it. */
export const SHARE_OF_A_TREE = 0.01;

export const BATCH_EVENTS = 256;
export const BATCH_CHARACTERS = 128 * 1024;
/** The wait before the first batch, so that repeats can be folded into one event. */
export const GATHER_MS = 200;
export const RETRY_MS = { first: 1000, most: 60_000 };
/** A destination may ask for a longer wait, up to this. */
export const MAX_RETRY_AFTER_MS = 10 * 60_000;
/** How long a stopping daemon goes on sending. */
export const LAST_SEND_MS = 2000;

/** journald breaks a line at 48 KiB, and what follows the break could pass for an event of its own. */
export const MAX_LINE_BYTES = 32 * 1024;
/** If a line would exceed MAX_LINE_BYTES, each of its texts is cut to this length. */
export const SHORT_TEXT_LENGTH = 512;

export const REQUEST_TIMEOUT_MS = 10_000;
export const MAX_REDIRECTS = 3;
export const MAX_REPLY_BYTES = 64 * 1024;
export const EXPORTER_IDLE_MS = 30_000;

/** How long the metrics server may take to answer a ping before it is replaced. */
export const PING_DEADLINE_MS = 8000;

/** The most combinations of verdict, action and rule that get a series of their own. */
export const MAX_EVENT_SERIES = 1000;
