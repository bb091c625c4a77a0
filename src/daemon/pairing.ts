/**
 * Gives connections their names where nothing is steered. The kernel reports each DNS answer and each
 * connection, in order, and this pairs them. It also judges them for rules that only audit.
 */
import { lookupGates } from '../compile/compile.js';
import { DNS_PORT, EVENT_NO_LISTENER, EVENT_OVER_TCP, EVENT_STEERED } from '../kernel/abi.js';
import type { KernelEvent } from '../kernel/events.js';
import { bootSeconds } from '../kernel/network.js';
import { type Leases, recordAnswer } from '../names/leases.js';
import { NameBook } from '../names/name-book.js';
import type { ResolverProcess } from '../names/resolver-process.js';
import { formatAddress } from '../policy/address.js';
import type { Rule } from '../policy/model.js';
import { actOf, type Naming } from './acts.js';
import { firstForbidding, rulesOf } from './attribution.js';
import type { LookupJudge } from './lookups.js';
import { type Actor, type Judge, type Recorder, treeOfActor } from './recorder.js';
import { formatEndpoint } from './wording.js';

const MAX_WAITING = 10_000;
/** The rest of the queue is kept for what might be a denial. */
const MAX_WAITING_ACTIVITY = 5000;
/** An outermost neighbourhood, with those nested in it, may take one of this many parts of either. */
const SHARES = 2;
const REMEMBERED_PROGRAMS = 1024;

interface Parts {
  recorder: Recorder;
  lookups: LookupJudge;
  leases: Leases;
  resolver: ResolverProcess;
  failed(error: Error): void;
}

export class Pairing {
  private readonly seen = new NameBook();
  /** An answer arrives on no task's time, so its program is taken from the query. */
  private readonly askers = new Map<number, Pick<Actor, 'exe' | 'parentPid'>>();
  private queue = Promise.resolve();
  private waiting = 0;
  private readonly waitingOf = new Map<number | undefined, number>();
  lost = 0;
  lostActivity = 0;

  constructor(private readonly parts: Parts) {}

  addQuery({ pid, exe, parentPid }: Actor): void {
    if (this.askers.size >= REMEMBERED_PROGRAMS) this.askers.clear();
    this.askers.set(pid, { exe, parentPid });
  }

  /** Decoding starts now, in the resolver's process. With no judge, no rule cares about names. */
  addAnswer({ bytes, flags }: KernelEvent, actor: Actor, judge?: Judge): void {
    if (!this.hasRoom(actor, judge ? MAX_WAITING : MAX_WAITING_ACTIVITY)) {
      this[judge ? 'lost' : 'lostActivity']++;
      return;
    }
    const { resolver, lookups } = this.parts;
    const decoding = resolver.decodeAnswer(bytes, flags & EVENT_OVER_TCP ? 'tcp' : 'udp');
    const asker = actor.exe ? actor : { ...actor, ...this.askers.get(actor.pid) };
    this.enqueue(actor, async () => {
      const answer = await decoding;
      if (!answer) return;
      const refused = judge && lookups.refuses(asker, judge, answer);
      if (!refused && !(flags & EVENT_STEERED)) lookups.passed(asker, judge?.channel, answer);
      recordAnswer(this.seen, treeOfActor(actor), answer);
    });
  }

  /** One that the kernel left for the daemon to judge. */
  addConnection(event: KernelEvent, actor: Actor, judge: Judge): void {
    if (this.waiting === 0) this.judge(event, actor, judge);
    else if (this.hasRoom(actor, MAX_WAITING)) this.enqueue(actor, () => this.judge(event, actor, judge));
    else this.lost++;
  }

  /** Records an event once the answers before it have been read. Where too many wait, it goes without them. */
  whenNamed({ number: port }: KernelEvent, actor: Actor, record: () => void): void {
    if (port === DNS_PORT) this.addQuery(actor);
    if (this.waiting === 0 || !this.hasRoom(actor, MAX_WAITING_ACTIVITY)) record();
    else this.enqueue(actor, record);
  }

  namesOf(actor: Actor, address: number[]): Pick<Naming, 'names' | 'hostNames'> {
    const { leases } = this.parts;
    const tree = treeOfActor(actor);
    const names = [...leases.resolvedNames(tree, address), ...this.seen.namesOf(tree.id, tree.uid, address)];
    return { names: [...new Set(names)], hostNames: leases.hostsFileNames(address) };
  }

  settled(): Promise<void> {
    return this.queue;
  }

  /** Waits its turn, since connections that are still queued need the names. */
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
      .catch(this.parts.failed)
      .finally(() => this.countWaiting(actor, -1));
  }

  /** Whether enforcement would have let the connection be made. */
  wouldConnect(event: KernelEvent, actor: Actor, judge: Judge): boolean {
    const ruling = this.ruleOn(event, actor, judge);
    return ruling !== undefined && !ruling.rule;
  }

  /** Undefined where enforcement would have stopped at the look-up, which is on record already. */
  private ruleOn(
    { address, number: port, flags }: KernelEvent,
    actor: Actor,
    { generation, channel }: Judge,
  ): { rule?: Rule; names: string[] } | undefined {
    const { compiled } = generation;
    const tree = treeOfActor(actor);
    const gates = generation.gatesOf(actor.lineage, channel) & compiled.verbs.connect;
    const isRefused = (name: string): boolean => (lookupGates(compiled, name) & gates) !== 0n;
    const looked = this.seen.namesOf(tree.id, tree.uid, address);
    if (looked[0] !== undefined && isRefused(looked[0])) return undefined;

    const names = [...looked.filter((name) => !isRefused(name)), ...this.parts.leases.namesOf(tree, address)];
    const rules = rulesOf(generation, flags & EVENT_NO_LISTENER ? gates & ~compiled.outside : gates);
    const rule = firstForbidding(generation, actor.lineage, rules, 'connect', {
      kind: 'endpoint',
      address,
      port,
      names,
    });
    return { rule, names };
  }

  private judge(event: KernelEvent, actor: Actor, judge: Judge): void {
    const { address, number: port } = event;
    const { rule, names = [] } = this.ruleOn(event, actor, judge) ?? {};
    if (!rule) return;
    this.parts.recorder.objection(actor, judge, {
      action: 'connect',
      target: formatEndpoint(names[0] ?? address, port),
      rule,
      detail: names[0] && `at ${formatAddress(address)}`,
      act: actOf(event, { paths: [], otherPaths: [], ...this.namesOf(actor, address) }),
    });
  }
}
