/**
 * Change times come from a clock that lags by up to two ticks, and a tick is at most 10 ms.
 * So only a file that changed this long before some moment is known to have changed before it.
 */
export const CLOCK_LAG_MS = 21;
