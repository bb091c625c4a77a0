/** What a request's handler is given, and what its caller may see and do. */
import type { RequestName, Requests } from '../control/protocol.js';
import type { Caller } from '../kernel/membership.js';
import { treeOf } from '../neighbourhoods/neighbourhood.js';
import type { Daemon } from './daemon.js';
import type { Body } from './request-bodies.js';

export interface Exchange {
  daemon: Daemon;
  caller: Caller;
  body: Body;
  /** Resolves when the client can take more. */
  send(items: unknown[]): Promise<void>;
  closed: AbortSignal;
}

export type Handlers<Names extends RequestName> = {
  [Name in Names]: {
    /** `administrator` is root outside any limited neighbourhood. */
    who: 'anyone' | 'administrator';
    answer(exchange: Exchange): Promise<Requests[Name]['result']> | Requests[Name]['result'];
  };
};

export function isLimited({ registry, policies }: Daemon, caller: Caller): boolean {
  if (caller.neighbourhood === undefined) return false;
  const neighbourhood = registry.get(caller.neighbourhood);
  return !neighbourhood || policies.limits(neighbourhood);
}

export function isAdministrator(daemon: Daemon, caller: Caller): boolean {
  return caller.uid === 0 && !isLimited(daemon, caller);
}

/** Root sees everything, a user their own, and a limited caller its own tree. */
export function scopeOf(daemon: Daemon, caller: Caller): { uid?: number; within?: number } {
  if (!isLimited(daemon, caller)) return caller.uid === 0 ? {} : { uid: caller.uid };
  const own = daemon.registry.get(caller.neighbourhood);
  return { within: own ? treeOf(own) : caller.neighbourhood };
}
