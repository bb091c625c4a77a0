/**
 * Finds the host name behind each connection where look-ups are not steered. The kernel reports DNS answers
 * and connections in order, and this pairs them. It also judges them for rules that only audit.
 */
import { DNS_PORT, EVENT_NO_LISTENER, EVENT_OVER_TCP, EVENT_STEERED } from '../../abi/generated.js';
import { formatAddress, parseAddress } from '../../base/address.js';
import { BoundedMap } from '../../base/bounded-map.js';
import { lookupGates } from '../../compile/compile.js';
import type { KernelEvent } from '../../kernel/events.js';
import { bootSeconds } from '../../kernel/network.js';
import type { Rule } from '../../policy/model.js';
import { type AddressLeases, type Answer, recordAnswer } from '../addresses/address-leases.js';
import { mayBeOpenedByName, NameBook } from '../addresses/name-book.js';
import type { Faults } from '../faults.js';
import { firstForbidding, rulesOf } from '../generations/attribution.js';
import { actOf, type Naming } from './acts.js';
import type { LookupJudge } from './lookup-judge.js';
import { type Actor, type Judge, type Recorder, treeOfActor } from './recorder.js';
import { detailOf, targetOf } from './wording.js';

const MAX_WAITING = 10_000;
/** Allowed acts may fill this much of the queue. The rest is kept for possible denials. */
const MAX_WAITING_ACTIVITY = 5000;
/** One outermost neighbourhood, with those nested in it, may use 1/SHARES of either limit. */
const SHARES = 2;
const REMEMBERED_PROGRAMS = 1024;
const REMEMBERED_LOOKUPS = 65_536;

interface Parts {
  recorder: Recorder;
  lookups: LookupJudge;
  leases: AddressLeases;
  faults: Faults;
}

/** Decodes a DNS answer, which is untrusted input, in a process without root. */
export interface AnswerDecoder {
  decodeAnswer(
    bytes: Buffer,
    transport: 'tcp' | 'udp',
    uid: number,
  ): Promise<(Answer & { searchDomains: string[] }) | undefined>;
}

function lookupKey({ pid }: Actor, address: number[]): string {
  return `${pid} ${formatAddress(address)}`;
}

export class Pairing {
  private readonly seen = new NameBook();
  /** An answer arrives outside any task's context, so its program is taken from the query. */
  private readonly askers = new BoundedMap<number, Pick<Actor, 'exe' | 'parentPid'>>(REMEMBERED_PROGRAMS);
  /** The name that each process last resolved to each address, by `lookupKey`. */
  private readonly ownLookups = new BoundedMap<string, string>(REMEMBERED_LOOKUPS);
  private queue = Promise.resolve();
  private waiting = 0;
  private readonly waitingOf = new Map<number | undefined, number>();
  private decoder?: AnswerDecoder;
  lost = 0;
  lostActivity = 0;

  constructor(private readonly parts: Parts) {}

  decodeWith(decoder: AnswerDecoder): void {
    this.decoder = decoder;
  }

  addQuery({ pid, exe, parentPid }: Actor): void {
    this.askers.set(pid, { exe, parentPid });
  }

  /** Starts decoding at once, in the resolver's process. `judge` is absent if no rule depends on names. */
  addAnswer({ bytes, flags }: KernelEvent, actor: Actor, judge?: Judge): void {
    if (!this.decoder || !this.hasRoom(actor, judge ? MAX_WAITING : MAX_WAITING_ACTIVITY)) {
      this[judge ? 'lost' : 'lostActivity']++;
      return;
    }
    const { lookups } = this.parts;
    const transport = flags & EVENT_OVER_TCP ? 'tcp' : 'udp';
    const decoding = this.decoder.decodeAnswer(
      Buffer.from(bytes, 'latin1'),
      transport,
      treeOfActor(actor).uid,
    );
    const asker = actor.exe ? actor : { ...actor, ...this.askers.get(actor.pid) };
    this.enqueue(actor, async () => {
      const answer = await decoding;
      if (!answer) return;
      const refused = judge && lookups.refuses(asker, judge.channel, answer);
      if (!refused && !(flags & EVENT_STEERED)) lookups.passed(asker, judge?.channel, answer);
      recordAnswer(this.seen, treeOfActor(actor), answer);
      for (const { address } of answer.addresses) {
        const parsed = parseAddress(address);
        if (parsed && mayBeOpenedByName(parsed)) this.ownLookups.set(lookupKey(actor, parsed), answer.name);
      }
    });
  }

  /** Judges a connection that the kernel left to the daemon, after the DNS answers that came before it. */
  addConnection(event: KernelEvent, actor: Actor, judge: Judge): void {
    if (this.waiting === 0) this.judge(event, actor, judge);
    else if (this.hasRoom(actor, MAX_WAITING)) this.enqueue(actor, () => this.judge(event, actor, judge));
    else this.lost++;
  }

  /** Calls `record` once earlier DNS answers have been read, or at once if the queue is full. */
  whenNamed({ number: port }: KernelEvent, actor: Actor, record: () => void): void {
    if (port === DNS_PORT) this.addQuery(actor);
    if (this.waiting === 0 || !this.hasRoom(actor, MAX_WAITING_ACTIVITY)) record();
    else this.enqueue(actor, record);
  }

  /** The process's own look-up comes first, and then the rest of the tree's, the most recent first. */
  namesOf(actor: Actor, { address, number: port }: KernelEvent): Omit<Naming, 'paths' | 'otherPaths'> {
    const { leases } = this.parts;
    const tree = treeOfActor(actor);
    const seen = this.seen.namesOf(tree.id, tree.uid, address);
    const own = seen.filter((name) => name === this.ownLookups.get(lookupKey(actor, address)));
    return {
      names: [...new Set([...own, ...leases.resolvedNames(tree, address, port), ...seen])],
      hostNames: leases.hostsFileNames(address),
      byAddress: (seen.length > 0 && own.length === 0) || undefined,
    };
  }

  settled(): Promise<void> {
    return this.queue;
  }

  /** Drops expired names, but not while the queue holds connections that may need them. */
  tidy(treeLives: (tree: number) => boolean): void {
    if (this.waiting > 0) return;
    const now = bootSeconds();
    this.seen.retain(({ tree }, { expires }) => expires > now && treeLives(tree));
  }

  private hasRoom({ lineage }: Actor, most: number): boolean {
    return this.waiting < most && (this.waitingOf.get(lineage[0]?.id) ?? 0) < most / SHARES;
  }

  private countWaiting({ lineage }: Actor, change: number): void {
    const count = (this.waitingOf.get(lineage[0]?.id) ?? 0) + change;
    this.waiting += change;
    if (count > 0) this.waitingOf.set(lineage[0]?.id, count);
    else this.waitingOf.delete(lineage[0]?.id);
  }

  private enqueue(actor: Actor, step: () => void | Promise<void>): void {
    this.countWaiting(actor, 1);
    this.queue = this.queue
      .then(step)
      .catch((error: Error) => this.parts.faults.report('look-ups', error))
      .finally(() => this.countWaiting(actor, -1));
  }

  /** Whether enforcement would have let the connection be made. */
  wouldConnect(event: KernelEvent, actor: Actor, judge: Judge): boolean {
    const ruling = this.ruleOn(event, actor, judge);
    return ruling !== undefined && !ruling.rule;
  }

  /**
   * Returns undefined if enforcement would have refused this process's look-up, which is already in the
   * journal. Another process's refused look-up excuses nothing: this one had the address without it.
   */
  private ruleOn(
    { address, number: port, flags }: KernelEvent,
    actor: Actor,
    { generation, channel }: Judge,
  ): { rule?: Rule } | undefined {
    const { compiled } = generation;
    const tree = treeOfActor(actor);
    const gates = generation.gatesOf(actor.lineage, channel) & compiled.verbs.connect;
    const isRefused = (name: string): boolean => (lookupGates(compiled, name) & gates) !== 0n;
    const looked = this.seen.namesOf(tree.id, tree.uid, address);
    const own = this.ownLookups.get(lookupKey(actor, address));
    if (own !== undefined && looked.includes(own) && isRefused(own)) return undefined;

    const names = [
      ...looked.filter((name) => !isRefused(name)),
      ...this.parts.leases.namesOf(tree, address, port),
    ];
    const rules = rulesOf(generation, flags & EVENT_NO_LISTENER ? gates & ~compiled.outside : gates);
    const rule = firstForbidding(generation, actor.lineage, rules, 'connect', {
      kind: 'endpoint',
      address,
      port,
      names,
    });
    return { rule };
  }

  private judge(event: KernelEvent, actor: Actor, judge: Judge): void {
    const rule = this.ruleOn(event, actor, judge)?.rule;
    if (!rule) return;
    const naming = { paths: [], otherPaths: [], ...this.namesOf(actor, event) };
    this.parts.recorder.denial(actor, judge, {
      action: 'connect',
      target: targetOf(event, naming),
      rule,
      detail: detailOf(event, naming),
      act: actOf(event, naming),
    });
  }
}
