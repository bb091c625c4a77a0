/** What a policy would change about the record. */
import type { Host } from '../compile/compile.js';
import {
  type Gaps,
  isAnAct,
  type RecordedEvent,
  type RecordedNeighbourhood,
  type RecordReader,
} from '../journal/record.js';
import { fromBytes } from '../policy/bytes.js';
import type { Policy, Rule } from '../policy/model.js';
import { Judge } from './judge.js';
import type { Objection } from './objections.js';
import { type Counted, type Group, Tally } from './tally.js';
import { Unanswered } from './unanswered.js';

const NEVER_RECORDED = 'Anything about processes that had no tag, or about guards where no rule applied.';

export interface Outcome {
  /** Acts, each counted once however many policies objected to it. */
  events: number;
  groups: Group[];
  unanswered: string[];
}

/** In the words of the event that the kernel would log. */
export function describeObjection({ verb, target }: Objection, event: RecordedEvent): Counted {
  const { count } = event;
  if (target?.kind === 'lookup') return { action: 'resolve', target: target.name, count };
  if (target?.kind !== 'path') return { action: event.action, target: event.target, count };
  return {
    action: verb === 'connect-unix' ? 'connect' : verb,
    target: fromBytes(target.paths[0] ?? ''),
    count,
  };
}

/** The kernel reports the first objection on each channel. */
function decisive(objections: Objection[]): Objection | undefined {
  const enforced = objections[0]?.view.enforced ? objections[0] : undefined;
  const first =
    enforced && enforced.reason !== 'copy' ? enforced : objections.find(({ view }) => !view.enforced);
  return first?.reason === 'copy' ? undefined : first;
}

export class Replay implements RecordReader {
  private readonly judge: Judge;
  private readonly tally = new Tally();
  private readonly unanswered: Unanswered;
  private events = 0;

  constructor(policy: Policy, host: Host) {
    this.judge = new Judge(policy, host);
    this.unanswered = new Unanswered(policy);
  }

  neighbourhood(neighbourhood: RecordedNeighbourhood): void {
    this.judge.introduce(neighbourhood);
  }

  /** What a dry run only objected to went through, so it is news both if it is now denied and if it is now allowed. */
  event(event: RecordedEvent): void {
    if (!isAnAct(event)) return;
    const objections = this.judge.objectionsTo(event);
    this.events += event.count;
    this.unanswered.note(event, objections);
    if (!objections) return;

    const { verdict } = event;
    const objection = decisive(objections);
    if (objection?.view.enforced)
      this.count(verdict === 'denied' ? 'still-denied' : 'newly-denied', objection, event);
    else if (objection && verdict === 'allowed') this.count('newly-audited', objection, event);
    else if (verdict === 'denied' || (verdict === 'would-deny' && !objection))
      this.tally.add({ change: 'newly-allowed', rule: event.rule }, event);
  }

  finish(gaps: Gaps): Outcome {
    const unanswered = [...this.unanswered.questions(gaps), NEVER_RECORDED];
    return { events: this.events, groups: this.tally.finish(), unanswered };
  }

  private count(change: Group['change'], objection: Objection, event: RecordedEvent): void {
    const { id: rule, because } = this.judge.rulesBehind(objection)[0] as Rule;
    const counted = describeObjection(objection, event);
    // A refused look-up stands for the connections that followed from it.
    if (event.act?.kind === 'connect' && objection.verb === 'resolve') {
      if (change === 'newly-audited') return;
      const known = [change, 'still-denied' as const].some((each) =>
        this.tally.has({ change: each, rule }, counted.action, counted.target),
      );
      if (known) return;
    }
    this.tally.add({ change, rule, because }, counted);
  }
}
