/** Runs a gateway in this process, on the orders of the daemon. */
import { once } from 'node:events';
import { rmSync } from 'node:fs';
import type { AddressInfo, Server } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import { serveDaemon } from '../../../sys/helper/serve.js';
import { Gateway } from './gateway.js';
import type { GatewayHooks } from './hooks.js';
import type { DaemonCalls, GatewayCalls, GatewaySettings } from './protocol.js';
import { UseBatches } from './use-batches.js';

/** A request waits this long for the daemon to name its program, and then goes on without the name. */
const PROGRAM_MS = 1000;

export interface Platform extends Pick<GatewayHooks, 'identify'> {
  /** Called once all listen. Until then `identify` knows no caller. */
  listening(servers: Server[]): void;
}

async function listen(server: Server, ports: number[]): Promise<number> {
  const failures: string[] = [];
  for (const port of ports) {
    try {
      await once(server.listen(port, '127.0.0.1'), 'listening');
      return (server.address() as AddressInfo).port;
    } catch (error) {
      failures.push(`${port}: ${(error as NodeJS.ErrnoException).code}`);
    }
  }
  throw new Error(`no port is free on loopback (${failures.join(', ')})`);
}

export function serveGateway(platform: Platform): void {
  serveDaemon<GatewaySettings, GatewayCalls, DaemonCalls>(async ({ ports, agentSocket, update }, daemon) => {
    const uses = new UseBatches((batch) => daemon.notify('uses', batch));
    const gateway = new Gateway({
      identify: platform.identify,
      daemon,
      programOf: (pid) => Promise.race([daemon.call('program', pid), sleep(PROGRAM_MS, undefined)]),
      record: (use, user) => uses.add(use, user),
    });
    const { http, keyAgent } = gateway;
    await gateway.update(update);
    const ready = { plain: await listen(http.plain, ports.plain), tls: await listen(http.tls, ports.tls) };
    rmSync(agentSocket, { force: true });
    await once(
      keyAgent.server.listen({ path: agentSocket, readableAll: true, writableAll: true }),
      'listening',
    );
    platform.listening([http.plain, http.tls, keyAgent.server]);
    let updating = Promise.resolve();
    return {
      ready,
      update(change) {
        updating = Promise.all([updating, gateway.update(change)]).then(() => {});
      },
      sync: () => updating.then(() => uses.flush()),
    };
  });
}
