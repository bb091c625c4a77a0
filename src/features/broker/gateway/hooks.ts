/** What the gateway's servers need of the kernel and of the daemon. */
import type { Socket } from 'node:net';
import type { Channel } from '../../../sys/helper/channel.js';
import type { DaemonCalls, Use } from './protocol.js';

export interface Caller {
  /** Neighbourhood ids, outermost first. Empty for a process in none. */
  lineage: number[];
  pid: number;
}

export interface GatewayHooks {
  /** Returns who made the connection, or undefined to drop it. */
  identify(socket: Socket): Caller | undefined;
  daemon: Pick<Channel<DaemonCalls>, 'call'>;
  programOf(pid: number): Promise<string | undefined>;
  record(use: Use, user: number): void;
}
