/**
 * Connects to whichever of a host's addresses accepts first (RFC 8305). Node's own `autoSelectFamily` closes
 * each attempt when it starts the next, so a slow address that works loses to a dead one listed after it.
 */
import type { LookupAddress } from 'node:dns';
import { lookup } from 'node:dns/promises';
import { connect, type Socket } from 'node:net';

/** How long an attempt runs alone before the next one starts beside it. */
const HEAD_START_MS = 250;
/** Firewalls forget a silent connection, and a model can think for minutes before its first byte. */
export const KEEP_ALIVE_MS = 30_000;

/** Alternates the families, so that a family with no route delays the other by only one attempt. */
function interleaved(addresses: LookupAddress[]): string[] {
  const preferred = addresses.filter(({ family }) => family === addresses[0]?.family);
  const others = addresses.filter((each) => !preferred.includes(each));
  return addresses.flatMap((_, at) => [preferred[at], others[at]].flatMap((each) => each?.address ?? []));
}

/** Rejects with the first address's error once all have failed, or when `signal` aborts. */
export async function connectToHost(host: string, port: number, signal?: AbortSignal): Promise<Socket> {
  const untried = interleaved(await lookup(host, { all: true }));
  signal?.throwIfAborted();
  return new Promise((resolve, reject) => {
    const attempts = new Set<Socket>();
    let nextAttempt: NodeJS.Timeout | undefined;
    let firstError: Error | undefined;

    const finish = (winner?: Socket): void => {
      clearTimeout(nextAttempt);
      signal?.removeEventListener('abort', abort);
      for (const socket of attempts) if (socket !== winner) socket.destroy();
      if (winner) resolve(winner);
      else reject(signal?.reason ?? firstError);
    };
    const abort = (): void => finish();
    const attemptNext = (): void => {
      clearTimeout(nextAttempt);
      const address = untried.shift();
      if (address === undefined) {
        if (attempts.size === 0) finish();
        return;
      }
      const tuning = { noDelay: true, keepAlive: true, keepAliveInitialDelay: KEEP_ALIVE_MS };
      const socket = connect({ host: address, port, ...tuning });
      const failed = (error: Error): void => {
        firstError ??= error;
        attempts.delete(socket);
        attemptNext();
      };
      attempts.add(socket);
      socket.once('error', failed).once('connect', () => finish(socket.off('error', failed)));
      nextAttempt = setTimeout(attemptNext, HEAD_START_MS);
    };
    signal?.addEventListener('abort', abort);
    attemptNext();
  });
}
