/** A confined process can exec at will, so everything that holds receipts is bounded. */

/** Room for the longest single argument that the kernel takes, which is how a harness passes a command. */
export const MAX_ARGV_BYTES = 160 * 1024;
export const MAX_VARIABLES = 1024;
export const MAX_ENVIRONMENTS = 16;
export const MAX_VARIABLE_NAME_BYTES = 256;
export const MAX_PATH_VARIABLE_BYTES = 16 * 1024;
/** The most distinct connections in one receipt, and the most distinct denials. */
export const MAX_ACTS = 64;
export const MAX_TARGET_LENGTH = 1024;
export const MAX_WAITING_ACTS = 10_000;

/** The most receipts of one process that a later exec replaced, and that wait for its exit status. */
export const MAX_REPLACED = 32;
/** The most ended receipts that wait for the observer. Beyond this they are stored without its facts. */
export const MAX_UNSEALED = 20_000;

/** Batches for which an ended receipt waits, since a connection or denial can be reported after the exit. */
export const LINGER_BATCHES = 2;
