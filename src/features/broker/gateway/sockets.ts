/** The gateway's side of bpf/lsm/net/gateway.bpf.c. Once the map is open, using it takes no privilege. */
import type { Server, Socket } from 'node:net';
import { GATEWAY_CALLER, MAX_NESTING } from '../../../abi/generated.js';
import { words } from '../../../kernel/encoding.js';
import { openMap } from '../../../kernel/programs.js';

function keyOf(socket: Server | Socket): Buffer {
  return words((socket as unknown as { _handle: { fd: number } })._handle.fd);
}

export class GatewaySockets {
  private readonly map = openMap('gateway_sockets');

  /** Lets every neighbourhood connect to the listener, and has the kernel note each caller. */
  markListener(server: Server): void {
    this.map.set(keyOf(server), Buffer.alloc(GATEWAY_CALLER.sizeof));
  }

  /** Undefined for a connection that came before the listener was marked. */
  callerOf(socket: Socket): { lineage: number[]; pid: number } | undefined {
    const caller = this.map.get(keyOf(socket));
    if (!caller) return undefined;
    const lineage = Array.from({ length: MAX_NESTING }, (_, level) =>
      caller.readUInt32LE(GATEWAY_CALLER.lineage + 4 * level),
    );
    return { lineage: lineage.filter(Boolean), pid: caller.readUInt32LE(GATEWAY_CALLER.pid) };
  }
}
