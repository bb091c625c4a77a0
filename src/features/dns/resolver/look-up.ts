/** Resolves an admitted name through the upstreams, to the end of its CNAME chain. */
import { addressesOf, followChain, withValidTtl } from './chain.js';
import { exchange } from './exchange.js';
import { FAIL_OVER_MS } from './limits.js';
import { CLASS_IN, FLAG, type Message, RCODE, type ResourceRecord, TYPE } from './message.js';
import type { Address } from './protocol.js';
import type { Lookup } from './query.js';
import type { ResolvConf } from './resolv-conf.js';
import type { LookupResult } from './write-reply.js';

export type Outcome = LookupResult & { addresses: Address[] };

/** The client waits for the same time-out, so it should hear of a failure a little sooner. */
const SHARE_OF_TIMEOUT = 0.9;

/** A server that neither recurses nor owns the name has no answer, and at most names other servers. */
function isReferral({ flags, answers, authorities }: Message): boolean {
  return (
    (flags & (FLAG.rcode | FLAG.authoritative | FLAG.recursionAvailable)) === 0 &&
    answers.length === 0 &&
    !authorities.some(({ type }) => type === TYPE.SOA)
  );
}

/**
 * Starts the next try when one fails or stays silent, and leaves earlier ones open: a dead upstream
 * costs little, and a slow one is still heard. A referral counts only if no upstream does better.
 */
function askUpstreams(lookup: Lookup, conf: ResolvConf, port: number, timeLeftMs: number) {
  return new Promise<Message | undefined>((resolve) => {
    const untried = Array.from({ length: conf.attempts }, () => conf.upstreams).flat();
    const patienceMs = Math.min(FAIL_OVER_MS, timeLeftMs / untried.length);
    const tries = new AbortController();
    let running = 0;
    let nextTry: NodeJS.Timeout | undefined;
    let referral: Message | undefined;

    const finish = (answer?: Message) => {
      clearTimeout(deadline);
      clearTimeout(nextTry);
      tries.abort();
      resolve(answer ?? referral);
    };
    const tryNext = async () => {
      clearTimeout(nextTry);
      const address = untried.shift();
      if (address === undefined) return;
      nextTry = setTimeout(tryNext, patienceMs);
      running++;
      const upstream = { address, port, tcpOnly: conf.tcpOnly, edns: conf.edns };
      const reply = await exchange(upstream, lookup, tries.signal).catch(() => undefined);
      const answer = reply && !isReferral(reply) ? reply : undefined;
      if (!answer) referral ??= reply;
      running--;
      if (answer || (running === 0 && untried.length === 0)) finish(answer);
      else if (!tries.signal.aborted) void tryNext();
    };
    const deadline = setTimeout(finish, timeLeftMs);
    void tryNext();
  });
}

/** Undefined if no upstream gave a usable answer in time. Records off the chain are left out. */
export async function lookUp(lookup: Lookup, conf: ResolvConf, port: number): Promise<Outcome | undefined> {
  const deadline = performance.now() + conf.timeoutSeconds * 1000 * SHARE_OF_TIMEOUT;
  let links: ResourceRecord[] = [];
  let name = lookup.name;
  while (performance.now() < deadline) {
    const reply = await askUpstreams({ name, type: lookup.type }, conf, port, deadline - performance.now());
    const chain = reply && followChain(lookup, [...links, ...reply.answers]);
    if (!reply || !chain) return undefined;

    const rcode = reply.flags & FLAG.rcode;
    if (rcode === RCODE.NOERROR && chain.records.length > 0) {
      return { rcode, answers: [...chain.links, ...chain.records], addresses: addressesOf(chain) };
    }
    // An SOA record says that the chain's end has no such records, and for how long.
    const soa = reply.authorities.find((record) => record.type === TYPE.SOA && record.class === CLASS_IN);
    if (rcode === RCODE.NXDOMAIN || soa || chain.end === name) {
      return { rcode, answers: chain.links, authorities: soa ? [withValidTtl(soa)] : [], addresses: [] };
    }
    links = chain.links;
    name = chain.end;
  }
  return undefined;
}
