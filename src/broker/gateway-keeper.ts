/** Keeps a gateway running while there is a route, on the port that agents were told. */
import { builtFile } from '../host/locations.js';
import { Handover } from '../host/stored.js';
import { addon } from '../kernel/addon.js';
import type { Route, Update } from './gateway/protocol.js';
import { GatewayProcess, type GatewayProcessHooks } from './gateway-process.js';

/** Privileged, so that no user can answer in the gateway's place. IANA has assigned none of them. */
const PORTS = [790, 791, 792, 793, 794, 795, 796, 797];
/** Debian, Fedora and systemd give these to no account. */
const UIDS = [65521, 65522, 65523, 65524, 65525, 65526, 65527, 65528, 65529];
/** The last daemon's gateway may hold the port for a moment more. */
const TRIES_FOR_SAME_PORT = 3;
const LONGEST_WAIT_MS = 30_000;

export interface KeeperHooks extends GatewayProcessHooks {
  /** It has no pass yet. */
  started(): void;
  /** Undefined once it is well again. */
  fault(error: Error | undefined): void;
}

function unusedUid(): number {
  const uid = UIDS.find((each) => !addon().lookUpUser(each));
  if (uid === undefined) throw new Error(`every uid from ${UIDS[0]} to ${UIDS.at(-1)} has an account`);
  return uid;
}

export class GatewayKeeper {
  private readonly handover = new Handover<number>('gateway');
  /** Where it listens, or last did in this boot. */
  port = this.handover.readAll().get(0);
  private routes: Route[] = [];
  private running: GatewayProcess | undefined;
  private failures = 0;
  private notBefore = 0;

  constructor(private readonly hooks: KeeperHooks) {}

  /** Resolves once they hold, or the gateway has failed. It also forgets the values that it had. */
  async setRoutes(routes: Route[]): Promise<void> {
    this.routes = routes;
    this.notBefore = 0;
    if (routes.length === 0) return this.stop();
    this.update({ routes });
    this.tick();
    await this.running?.listening;
    await this.sync();
  }

  update(update: Update): void {
    this.running?.update(update);
  }

  async sync(): Promise<void> {
    await this.running?.sync();
  }

  tick(): void {
    if (this.running || this.routes.length === 0 || performance.now() < this.notBefore) return;
    try {
      this.launch();
    } catch (error) {
      this.failed(`could not start: ${(error as Error).message}`);
    }
  }

  async stop(): Promise<void> {
    const { running } = this;
    this.routes = [];
    this.running = undefined;
    this.hooks.fault(undefined);
    await running?.stop();
  }

  private launch(): void {
    const known = this.port === undefined ? [] : [this.port];
    const ports =
      known.length > 0 && this.failures < TRIES_FOR_SAME_PORT ? known : [...new Set([...known, ...PORTS])];
    const gateway = new GatewayProcess(
      {
        entry: builtFile('broker/gateway/main.js'),
        ports,
        uid: unusedUid(),
        update: { routes: this.routes },
      },
      this.hooks,
    );
    this.running = gateway;
    this.hooks.started();
    gateway.listening.then((port) => port !== undefined && this.listensOn(port)).catch(this.hooks.fault);
    void gateway.ended.then((cause) => {
      if (this.running !== gateway) return;
      this.running = undefined;
      this.failed(cause);
    });
  }

  private listensOn(port: number): void {
    this.port = port;
    this.failures = 0;
    this.hooks.fault(undefined);
    this.handover.write(0, port);
  }

  private failed(cause: string): void {
    this.notBefore = performance.now() + Math.min(LONGEST_WAIT_MS, 250 * 2 ** this.failures++);
    this.hooks.fault(new Error(`it ${cause}`));
  }
}
