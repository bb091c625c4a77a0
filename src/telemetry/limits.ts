/** A confined process can cause events at will, and a destination can be away for days. docs/fleet.md lists these. */

/** For each destination. */
export const MAX_WAITING_EVENTS = 10_000;
export const MAX_WAITING_CHARACTERS = 8 * 1024 * 1024;
/** In the second half of the queue, a tree of neighbourhoods gets this part of the whole. */
export const SHARE_OF_A_TREE = 0.01;

export const BATCH_EVENTS = 256;
export const BATCH_CHARACTERS = 128 * 1024;
/** Before a batch, so that repeats fold. */
export const GATHER_MS = 200;
export const RETRY_MS = { first: 1000, most: 60_000 };
/** A destination may ask for a longer wait, up to this. */
export const MAX_RETRY_AFTER_MS = 10 * 60_000;
/** How long a stopping daemon goes on sending. */
export const LAST_SEND_MS = 2000;

/** journald breaks a line at 48 KiB, and what follows the break could pass for an event of its own. */
export const MAX_LINE_BYTES = 32 * 1024;
/** Where the line would be longer, each text is cut to this. */
export const SHORT_TEXT_LENGTH = 512;

export const REQUEST_TIMEOUT_MS = 10_000;
export const MAX_REPLY_BYTES = 64 * 1024;
export const EXPORTER_IDLE_MS = 30_000;

/** Pairs of an action and a rule. */
export const MAX_EVENT_SERIES = 1000;
