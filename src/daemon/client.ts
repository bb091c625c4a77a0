/** A client typed from the requests' definitions. It imports none of the daemon's code. */
import type { InferInput } from 'valibot';
import { exchange, NoDaemon } from '../control/client.js';
import type { Request } from '../control/request.js';
import type { Requests } from './daemon.js';

type Name = keyof Requests;
export type BodyOf<Of extends Name> = InferInput<Requests[Of]['body']>;
export type ResultOf<Of extends Name> = Awaited<ReturnType<Requests[Of]['answer']>>;
type ItemOf<Of extends Name> =
  Requests[Of] extends Request<Requests[Of]['body'], unknown, infer Item> ? Item : never;

export function ask<Of extends Name>(
  name: Of,
  body: BodyOf<Of>,
  onItem?: (item: ItemOf<Of>) => void,
): Promise<ResultOf<Of>> {
  return exchange(name, body, onItem) as Promise<ResultOf<Of>>;
}

/** Returns undefined if no daemon is running. */
export async function askIfRunning<Of extends Name>(
  name: Of,
  body: BodyOf<Of>,
): Promise<ResultOf<Of> | undefined> {
  try {
    return await ask(name, body);
  } catch (error) {
    if (error instanceof NoDaemon) return undefined;
    throw error;
  }
}
