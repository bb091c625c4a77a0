/** Keeps a gateway running while a secret is granted, on the port that agents were told. */
import type { Helper } from '../../sys/helper/helper.js';
import { Supervisor } from '../../sys/helper/supervisor.js';
import { builtFile, KEY_AGENT_SOCKET } from '../../sys/locations.js';
import { Handover } from '../../sys/stored.js';
import type { GatewayCalls, Ports, Update } from './gateway/protocol.js';
import { type GatewayProcessHooks, startGateway } from './gateway-process.js';

/** Privileged ports, so that no user can answer in the gateway's place. IANA has assigned none of them. */
const PORTS = [790, 791, 792, 793, 794, 795, 796, 797];
/** Clients never see this one, since the kernel leads them to it. */
const TLS_PORTS = [804, 805, 806, 807, 808, 809];
/** The last daemon's gateway may hold the port for a moment more. */
const TRIES_FOR_SAME_PORT = 3;
const BACK_OFF_MS = { first: 250, most: 30_000 };
/** Generous, since replacing the gateway cuts every reply that it is streaming. */
const ANSWER_MS = 8000;
const SYNC_MS = 60_000;

export interface KeeperHooks extends Omit<GatewayProcessHooks, 'listening'> {
  /** Called for each new gateway process, which knows no lease yet. */
  started(): void;
  /** Called when it listens, perhaps on another port for TLS than the last one. */
  listening(): void;
  /** Called with undefined once the gateway has recovered. */
  fault(error: Error | undefined): void;
  /** Called when a gateway that was working has died or hung, however soon the next one listens. */
  replaced(cause: Error): void;
}

type Terms = Required<Pick<Update, 'grants' | 'authorities'>>;

export class GatewayKeeper {
  private readonly handover = new Handover<number>('gateway');
  /** The port on which the gateway listens, or last listened in this boot. */
  port = this.handover.readAll().get(0);
  tlsPort?: number;
  private terms: Terms = { grants: [], authorities: [] };
  /** Failures since a gateway last listened. */
  private failures = 0;
  private isListening = false;
  private readonly supervisor = new Supervisor(() => this.launch(), {
    backOffMs: BACK_OFF_MS,
    pingDeadlineMs: ANSWER_MS,
    launched: () => this.hooks.started(),
    failed: (error) => {
      if (this.isListening) this.hooks.replaced(error);
      this.isListening = false;
      this.failures++;
      this.hooks.fault(error);
    },
  });

  constructor(private readonly hooks: KeeperHooks) {}

  /** Resolves once the gateway uses the grants, or has failed. It also drops its cached secrets. */
  async setGrants(terms: Terms): Promise<void> {
    this.terms = terms;
    this.update(terms);
    if (terms.grants.length > 0) this.supervisor.keep();
    await this.sync();
    // Grants may have been set again during the wait.
    if (this.terms.grants.length > 0) return;
    this.hooks.fault(undefined);
    await this.supervisor.stop();
  }

  update(update: Update): void {
    this.supervisor.running?.notify('update', update);
  }

  /** Resolves once the gateway has applied every update so far, or is dead. */
  async sync(): Promise<void> {
    const gateway = this.supervisor.running;
    await gateway?.call('sync', undefined, SYNC_MS).catch(() => gateway.kill('failed an update'));
  }

  stop(): Promise<void> {
    return this.setGrants({ grants: [], authorities: [] });
  }

  private launch(): Helper<GatewayCalls> {
    const known = this.port === undefined ? [] : [this.port];
    const ports =
      known.length > 0 && this.failures < TRIES_FOR_SAME_PORT ? known : [...new Set([...known, ...PORTS])];
    return startGateway(
      builtFile('features/broker/gateway/main.js'),
      { ports: { plain: ports, tls: TLS_PORTS }, agentSocket: KEY_AGENT_SOCKET, update: this.terms },
      { ...this.hooks, listening: (chosen) => this.listensOn(chosen) },
    );
  }

  private listensOn({ plain, tls }: Ports): void {
    this.port = plain;
    this.tlsPort = tls;
    this.failures = 0;
    this.isListening = true;
    this.hooks.fault(undefined);
    try {
      this.hooks.listening();
      this.handover.write(0, plain);
    } catch (error) {
      this.hooks.fault(error as Error);
    }
  }
}
