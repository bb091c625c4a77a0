/** Keeps the resolver running in a process without root, so that the daemon never parses DNS bytes. */
import { FairPool } from '../../base/fair-pool.js';
import { checked, type Helper, offeredPort } from '../../sys/helper/helper.js';
import { startProcess } from '../../sys/helper/start.js';
import { Supervisor } from '../../sys/helper/supervisor.js';
import { builtFile } from '../../sys/locations.js';
import { Admissions, type QueryHooks } from './resolver/admissions.js';
import {
  MAX_CLIENT_UDP_BYTES,
  MAX_MESSAGE_BYTES,
  MAX_PENDING_DECODE_BYTES,
  MAX_PENDING_QUERIES,
  RELAY_TIMEOUT_MS,
  RESTART_DELAY_MS,
  STALL_TIMEOUT_MS,
} from './resolver/limits.js';
import {
  ADMIT,
  ASK_DOCKER,
  type ObservedAnswer,
  type Protocol,
  REPLIES,
  RESOLVED,
  type ResolverCalls,
  type ResolverSettings,
  UNSERVED,
} from './resolver/protocol.js';
import type { Responder } from './resolver/serve.js';

/** Charged for each pending decode on top of its bytes, so that tiny ones are bounded too. */
const DECODE_OVERHEAD_BYTES = 256;

export interface ResolverOptions extends ResolverSettings {
  /** The script to run in place of the resolver. */
  entry?: string;
  stallTimeoutMs?: number;
}

export interface ResolverHooks extends QueryHooks {
  /** Called before `start` resolves, and after each restart, which may change the port. */
  listening(port: number): void;
}

export class ResolverProcess {
  private readonly supervisor = new Supervisor(() => this.launch(), {
    backOffMs: RESTART_DELAY_MS,
    pingDeadlineMs: STALL_TIMEOUT_MS,
    failed: (error) => this.hooks.failed(error),
  });
  private lastDecode: Promise<unknown> = Promise.resolve();
  /** Both are shared out by uid. */
  private readonly decodeBytes = new FairPool<number>(MAX_PENDING_DECODE_BYTES);
  private readonly relays = new FairPool<number>(MAX_PENDING_QUERIES);
  /** The port on which the resolver last listened. */
  port = 0;

  private constructor(
    private readonly options: ResolverOptions,
    private readonly hooks: ResolverHooks,
  ) {}

  /** Rejects, and leaves nothing running, if the first start fails. */
  static async start(options: ResolverOptions, hooks: ResolverHooks): Promise<ResolverProcess> {
    const resolver = new ResolverProcess(options, hooks);
    await resolver.supervisor.get().ready;
    resolver.supervisor.keep();
    return resolver;
  }

  /**
   * Reads a copy of a DNS answer: a UDP payload or one TCP segment. Calls resolve in order and never reject.
   * Undefined for garbage, and while the resolver is down or too far behind.
   */
  decodeAnswer(packet: Buffer, protocol: Protocol, uid = 0): Promise<ObservedAnswer | undefined> {
    const bytes = packet.subarray(0, MAX_MESSAGE_BYTES);
    const cost = bytes.length + DECODE_OVERHEAD_BYTES;
    const helper = this.supervisor.running;
    if (!helper || !this.decodeBytes.take(uid, cost)) return this.lastDecode.then(() => undefined);
    const answer = helper
      .call('decode', { base64: bytes.toString('base64'), protocol })
      .catch(() => undefined)
      .finally(() => this.decodeBytes.release(uid, cost));
    // A decode's deadline runs from the end of the decode before it, so a backlog is not taken for a stall.
    const { stallTimeoutMs = STALL_TIMEOUT_MS } = this.options;
    const inOrder = this.lastDecode.then(() => helper.within(stallTimeoutMs, answer));
    this.lastDecode = inOrder;
    return inOrder;
  }

  /** Passes on queries from a user's network namespace. No reply if the resolver is down or far behind. */
  relayFor(uid: number): Responder {
    return async (bytes, source) => {
      if (bytes.length > MAX_CLIENT_UDP_BYTES || !this.relays.take(uid)) return undefined;
      const query = { base64: bytes.toString('base64'), source };
      const reply = await this.supervisor.running
        ?.call('relay', query, RELAY_TIMEOUT_MS)
        .catch(() => undefined);
      this.relays.release(uid);
      return reply === undefined ? undefined : Buffer.from(reply, 'base64');
    };
  }

  stop(): Promise<void> {
    return this.supervisor.stop();
  }

  private launch(): Helper<ResolverCalls> {
    const { entry = builtFile('features/dns/resolver/main.js'), ...settings } = this.options;
    const admissions = new Admissions(this.hooks);
    return startProcess<ResolverCalls>({
      name: 'the resolver',
      entry,
      settings,
      quoteStderr: true,
      replies: REPLIES,
      started: checked(offeredPort(settings.ports), (port) => {
        this.hooks.listening(port);
        this.port = port;
      }),
      handlers: {
        admit: checked(ADMIT, ({ query, asker, name, searchDomains }) =>
          admissions.admit(query, asker, name, searchDomains),
        ),
        askDocker: checked(ASK_DOCKER, ({ query, base64 }) => admissions.askDocker(query, base64)),
        unserved: checked(UNSERVED, (query) => admissions.report(query)),
        resolved: checked(RESOLVED, ({ query, addresses }) => admissions.settle(query, addresses)),
      },
    });
  }
}
