/** The resolver's side of a query: ask the daemon, ask upstream, tell the daemon, and only then reply. */
import { MAX_PENDING_QUERIES } from './limits.js';
import { lookUp } from './look-up.js';
import { RCODE } from './message.js';
import { readObservedAnswer } from './observed-answer.js';
import type { Asker, ChildMessage, DaemonMessage, ResolverSettings, Verdict } from './protocol.js';
import { type Lookup, readQuery } from './query.js';
import { readResolvConf } from './resolv-conf.js';
import type { Responder } from './serve.js';
import { type Outcome, writeReply } from './write-reply.js';

const DNS_PORT = 53;
const FAILURE: Outcome = { rcode: RCODE.SERVFAIL };

export class ResolverService {
  private readonly awaitedVerdicts = new Map<number, (verdict: Verdict) => void>();
  private lastQuery = 0;

  constructor(
    private readonly settings: ResolverSettings,
    private readonly send: (message: ChildMessage) => void,
  ) {}

  readonly respond: Responder = async (bytes, source) => {
    const query = readQuery(bytes, source.protocol);
    if (!query) return undefined;
    const { envelope } = query;
    if ('rcode' in query) return writeReply(envelope, { rcode: query.rcode });
    return writeReply(envelope, await this.resolve(query.lookup, { ...source, id: envelope.id }));
  };

  receive(message: DaemonMessage): void {
    if (message.kind === 'verdict') {
      this.awaitedVerdicts.get(message.query)?.(message.verdict);
      this.awaitedVerdicts.delete(message.query);
      return;
    }
    if (message.kind === 'relay') {
      void this.respond(Buffer.from(message.base64, 'base64'), message.source).then((reply) =>
        this.send({ kind: 'relayed', relay: message.relay, base64: reply?.toString('base64') }),
      );
      return;
    }
    const resolution = readObservedAnswer(Buffer.from(message.base64, 'base64'), message.protocol);
    const answer = resolution && { ...resolution, searchDomains: this.readConf().searchDomains };
    this.send({ kind: 'decoded', answer });
  }

  private async resolve(lookup: Lookup, asker: Asker): Promise<Outcome> {
    // The daemon caps the queries that it has admitted; this caps those that wait for it.
    if (this.awaitedVerdicts.size >= MAX_PENDING_QUERIES) return FAILURE;
    const query = ++this.lastQuery;
    const conf = this.readConf();
    const { searchDomains } = conf;
    const admission = await this.ask({ kind: 'admit', query, asker, name: lookup.name, searchDomains });
    if (admission !== 'proceed') return admission === 'refuse' ? { rcode: RCODE.NXDOMAIN } : FAILURE;

    const outcome = await lookUp(lookup, conf, this.settings.upstreamPort ?? DNS_PORT);
    const release = await this.ask({ kind: 'resolved', query, addresses: outcome?.addresses ?? [] });
    return outcome && release === 'proceed' ? outcome : FAILURE;
  }

  private ask(message: Extract<ChildMessage, { query: number }>): Promise<Verdict> {
    return new Promise((resolve) => {
      this.awaitedVerdicts.set(message.query, resolve);
      this.send(message);
    });
  }

  private readConf() {
    return readResolvConf(this.settings.resolvConf ?? '/etc/resolv.conf');
  }
}
