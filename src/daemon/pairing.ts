/**
 * Judges connections for rules that only audit. Nothing is steered for those, so the kernel reports
 * each DNS answer and each connection, in order, and this pairs them.
 */
import { lookupGates } from '../compile/compile.js';
import type { Journal } from '../journal/journal.js';
import { EVENT_NO_LISTENER, EVENT_OVER_TCP } from '../kernel/abi.js';
import type { KernelEvent } from '../kernel/events.js';
import { bootSeconds } from '../kernel/network.js';
import { type Leases, recordAnswer } from '../names/leases.js';
import { NameBook } from '../names/name-book.js';
import type { ResolverProcess } from '../names/resolver-process.js';
import { formatAddress } from '../policy/address.js';
import { firstForbidding, rulesOf } from './attribution.js';
import { LookupJudge } from './lookups.js';
import { type Actor, record, treeOfActor } from './recorder.js';
import { formatEndpoint } from './wording.js';

const MAX_WAITING = 10_000;
const REMEMBERED_PROGRAMS = 1024;

export class Pairing {
  private readonly seen = new NameBook();
  /** An answer arrives on no task's time, so its program is taken from the query. */
  private readonly programs = new Map<number, string | undefined>();
  private readonly lookups: LookupJudge;
  private queue = Promise.resolve();
  private waiting = 0;
  lost = 0;

  constructor(
    private readonly journal: Journal,
    private readonly leases: Leases,
    private readonly resolver: ResolverProcess,
    private readonly failed: (error: Error) => void,
  ) {
    this.lookups = new LookupJudge(journal);
  }

  add(event: KernelEvent, actor: Actor): void {
    if (event.reason === 'seen-query') {
      if (this.programs.size >= REMEMBERED_PROGRAMS) this.programs.clear();
      this.programs.set(actor.pid, actor.exe);
    } else if (this.waiting >= MAX_WAITING) {
      this.lost++;
    } else {
      this.waiting++;
      const judge =
        event.reason === 'seen-answer' ? this.readAnswer(event, actor) : () => this.judge(event, actor);
      this.queue = this.queue
        .then(judge)
        .catch(this.failed)
        .finally(() => this.waiting--);
    }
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

  /** Decoding starts now, in the resolver's process; the returned step runs in order. */
  private readAnswer(event: KernelEvent, actor: Actor): () => Promise<void> {
    const decoding = this.resolver.decodeAnswer(event.bytes, event.flags & EVENT_OVER_TCP ? 'tcp' : 'udp');
    const asker = { ...actor, exe: actor.exe ?? this.programs.get(actor.pid) };
    return async () => {
      const answer = await decoding;
      if (!answer) return;
      this.lookups.refuses(asker, answer.name, answer.searchDomains);
      recordAnswer(this.seen, treeOfActor(actor), answer);
    };
  }

  private judge({ address, number: port, flags }: KernelEvent, actor: Actor): void {
    const { generation, lineage, channel } = actor;
    const { compiled } = generation;
    const tree = treeOfActor(actor);
    const gates = generation.gatesOf(lineage, channel) & compiled.verbs.connect;
    const isRefused = (name: string): boolean => (lookupGates(compiled, name) & gates) !== 0n;
    const looked = this.seen.namesOf(tree.id, tree.uid, address);
    // Enforcement would have stopped at the look-up, which is on record already.
    if (looked[0] !== undefined && isRefused(looked[0])) return;

    const names = [...looked.filter((name) => !isRefused(name)), ...this.leases.namesOf(tree, address)];
    const rules = rulesOf(generation, flags & EVENT_NO_LISTENER ? gates & ~compiled.outside : gates);
    const rule = firstForbidding(generation, lineage, rules, 'connect', {
      kind: 'endpoint',
      address,
      port,
      names,
    });
    if (!rule) return;
    const target = formatEndpoint(names[0] ?? address, port);
    record(this.journal, actor, {
      action: 'connect',
      target,
      rule,
      detail: names[0] && `at ${formatAddress(address)}`,
    });
  }
}
