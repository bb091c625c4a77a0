/** The resolver's side of a query: ask the daemon, ask upstream, tell the daemon, and only then reply. */
import { FairPool } from '../../../base/fair-pool.js';
import { isBeneathLocalhost, isOwnHostName } from '../../../core/addresses/local-names.js';
import type { Channel } from '../../../sys/helper/channel.js';
import { MAX_PENDING_QUERIES } from './limits.js';
import { lookUp } from './look-up.js';
import { loopbackAnswer, standInAnswer } from './loopback-answer.js';
import { RCODE, TYPE } from './message.js';
import { readObservedAnswer } from './observed-answer.js';
import type { Asker, DaemonCalls, Leave, ObservedAnswer, Protocol, ResolverSettings } from './protocol.js';
import { type Lookup, readQuery } from './query.js';
import { readResolvConf } from './resolv-conf.js';
import type { Responder } from './serve.js';
import { lookUpSibling } from './sibling.js';
import { type LookupResult, writeReply } from './write-reply.js';

const DNS_PORT = 53;
/** The records that could lead a client to an intercepted name's real address. */
const ADDRESS_TYPES: number[] = [TYPE.A, TYPE.AAAA, TYPE.SVCB, TYPE.HTTPS];
const FAILURE: LookupResult = { rcode: RCODE.SERVFAIL };

export class ResolverService {
  private lastQuery = 0;
  /** The queries that wait for the daemon, by their source. The daemon caps those that it has admitted. */
  private readonly unjudged = new FairPool<string>(2 * MAX_PENDING_QUERIES);

  constructor(
    private readonly settings: ResolverSettings,
    private readonly daemon: Channel<DaemonCalls>,
  ) {}

  readonly respond: Responder = async (bytes, source) => {
    const query = readQuery(bytes, source.protocol);
    if (!query) return undefined;
    const { envelope } = query;
    const asker = { ...source, id: envelope.id };
    if ('lookup' in query) return writeReply(envelope, await this.resolve(query.lookup, asker));
    if (query.unserved) {
      const report = { ...query.unserved, asker, searchDomains: this.readConf().searchDomains };
      await this.withinShare(asker, () => this.daemon.call('unserved', report));
    }
    return writeReply(envelope, { rcode: query.rcode });
  };

  decode(bytes: Buffer, protocol: Protocol): ObservedAnswer | undefined {
    const resolution = readObservedAnswer(bytes, protocol);
    return resolution && { ...resolution, searchDomains: this.readConf().searchDomains };
  }

  private async resolve(lookup: Lookup, asker: Asker): Promise<LookupResult> {
    if (isBeneathLocalhost(lookup.name)) return loopbackAnswer(lookup);
    const query = ++this.lastQuery;
    const conf = this.readConf();
    const { searchDomains } = conf;
    const admission = await this.withinShare(asker, () =>
      this.daemon.call('admit', { query, asker, name: lookup.name, searchDomains }),
    );
    if (admission === 'refuse') return { rcode: RCODE.NXDOMAIN };
    if (admission === 'fail' || admission === undefined) return FAILURE;

    const { standIn, routes, upstreams = conf.upstreams }: Leave = admission === 'proceed' ? {} : admission;
    const sibling = routes && (await lookUpSibling(lookup, routes, (bytes) => this.askDocker(query, bytes)));
    const outcome =
      sibling ?? (await lookUp(lookup, { ...conf, upstreams }, this.settings.upstreamPort ?? DNS_PORT));
    const release = await this.daemon.call('resolved', { query, addresses: outcome?.addresses ?? [] });
    if (release !== 'proceed') return FAILURE;
    if (standIn && ADDRESS_TYPES.includes(lookup.type)) return standInAnswer(lookup, standIn.address);
    const isUnknown = outcome?.rcode !== RCODE.NOERROR;
    return isUnknown && isOwnHostName(lookup.name) ? loopbackAnswer(lookup) : (outcome ?? FAILURE);
  }

  private async askDocker(query: number, bytes: Buffer): Promise<Buffer | undefined> {
    const reply = await this.daemon.call('askDocker', { query, base64: bytes.toString('base64') });
    return reply ? Buffer.from(reply, 'base64') : undefined;
  }

  /** Makes the call, unless too many queries from the same source wait for the daemon. */
  private async withinShare<Value>({ network, port }: Asker, call: () => Promise<Value>) {
    const source = network === undefined ? `port ${port}` : `network ${network}`;
    if (!this.unjudged.take(source)) return undefined;
    return call().finally(() => this.unjudged.release(source));
  }

  private readConf() {
    return readResolvConf(this.settings.resolvConf ?? '/etc/resolv.conf');
  }
}
