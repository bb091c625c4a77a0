/** Follows the sensor's events, and says when a program is due a verdict. Only their order counts. */
import { TRAIT } from '../../abi/generated.js';
import { Behaviour } from './behaviour.js';
import type { SensorEvent } from './sensor-event.js';

/** How many ancestors an event is counted for. */
const ANCESTORS = 6;
/** Each early change gets a verdict. Later verdicts are spaced out by this factor. */
const VERDICT_SPACING = 1.15;
/** A client such as curl makes one request, after those of a TLS handshake. */
const CLIENT_REQUESTS = 3;

export class Tracker {
  /** A fork shares its parent's behaviour until it runs a program of its own. */
  private readonly processes = new Map<number, Behaviour>();

  constructor(private readonly onDue: (behaviour: Behaviour) => void) {}

  /** Whether the process still runs this program. */
  isRunning(behaviour: Behaviour): boolean {
    return this.processes.get(behaviour.pid) === behaviour;
  }

  find(pid: number): Behaviour | undefined {
    return this.processes.get(pid);
  }

  /** Drops the state of dead processes whose exit events were lost. */
  forgetAllBut(pids: Set<number>): void {
    for (const pid of this.processes.keys()) if (!pids.has(pid)) this.processes.delete(pid);
  }

  add(event: SensorEvent): void {
    const { kind } = event;
    if (kind === 'fork') this.fork(event);
    else if (kind === 'exec') this.exec(event);
    else if (kind === 'exit') this.exit(event);
    else if (kind === 'listen') this.actor(event.pid, event).listens = true;
    else if (kind === 'request') this.request(event);
    else this.create(event);
  }

  /** A fork that has outlived its parent, as a daemon does, carries on as a program of its own. */
  private behaviourOf(pid: number): Behaviour {
    const known = this.processes.get(pid);
    if (known && this.isRunning(known)) return known;
    const behaviour = new Behaviour(pid, undefined, known?.exec);
    this.processes.set(pid, behaviour);
    return behaviour;
  }

  /** Returns the behaviour of the process that acted, after taking in the event's counters. */
  private actor(pid: number, event: SensorEvent): Behaviour {
    const behaviour = this.behaviourOf(pid);
    const { parent } = behaviour;
    if (parent) {
      parent.helperThreads = Math.max(parent.helperThreads, event.threads);
      parent.helperCode = Math.max(parent.helperCode, event.code);
    }
    if (behaviour.pid === pid && behaviour.readCounters(event))
      this.upFrom(behaviour, (each) => each.inputs++);
    return behaviour;
  }

  /** Visits a program, at depth 0, and its ancestors. */
  private upFrom(first: Behaviour | undefined, visit: (each: Behaviour, depth: number) => unknown): void {
    for (let each = first, depth = 0; each && depth <= ANCESTORS; each = each.parent, depth++)
      visit(each, depth);
  }

  private changed(behaviour: Behaviour, isUrgent = false): void {
    const { started, createdBeneath, conversation } = behaviour;
    const hasShownEnough = started + createdBeneath.count + conversation.main.steps.length > 0;
    if (!hasShownEnough || (++behaviour.changes < behaviour.nextVerdict && !isUrgent)) return;
    behaviour.nextVerdict = behaviour.changes * VERDICT_SPACING;
    if (this.isRunning(behaviour)) this.onDue(behaviour);
  }

  private fork(event: SensorEvent): void {
    const behaviour = this.actor(event.parent, event);
    this.processes.set(event.pid, behaviour);
    behaviour.forks++;
    if (event.traits & TRAIT.sandboxed) behaviour.sandboxed++;
  }

  private exec(event: SensorEvent): void {
    const before = this.processes.get(event.traits & TRAIT.late ? event.parent : event.pid);
    const isChild = before !== undefined && before.pid !== event.pid;
    const parent = isChild ? before : before?.parent;
    this.processes.set(event.pid, new Behaviour(event.pid, parent, event));
    if (isChild) before.countChild(event);
    this.upFrom(parent, (above, depth) => this.changed(above, above.countDescendant(event, depth + 1)));
  }

  private exit(event: SensorEvent): void {
    const behaviour = this.processes.get(event.pid);
    this.processes.delete(event.pid);
    const parent = behaviour?.parent;
    if (behaviour?.pid !== event.pid || !parent) return;
    parent.running--;
    if (event.traits & TRAIT.failed) parent.failed++;
    if (behaviour.sent > 0 && behaviour.conversation.requests <= CLIENT_REQUESTS) {
      parent.countRequestOf(behaviour, event.written);
      this.changed(parent, true);
    } else {
      this.upFrom(parent, ({ conversation: { interval } }) => {
        interval.output = Math.max(interval.output, event.written);
      });
    }
    // Unlink the parent, or a chain of processes that each start the next would stay in memory.
    behaviour.parent = undefined;
  }

  private request(event: SensorEvent): void {
    const owner = this.actor(event.pid, event);
    const opensConnection = (event.traits & TRAIT.newConnection) !== 0;
    owner.countExchange({ sent: event.request, received: event.reply }, opensConnection);
    if (!opensConnection) {
      this.changed(owner, owner.conversation.main.steps.length > 0);
      return;
    }
    this.upFrom(owner, (each, depth) => {
      if (depth === 0) each.connections++;
      else if (depth === 1) each.helperConnections++;
      else each.deepConnections++;
      this.changed(each, depth === 0 && each.conversation.main.steps.length > 0);
    });
  }

  private create(event: SensorEvent): void {
    const creator = this.actor(event.pid, event);
    creator.created.add(event);
    // Files elsewhere are the program's own, such as a chat's history.
    if ((event.traits & (TRAIT.beneath | TRAIT.hidden)) === TRAIT.beneath)
      creator.conversation.interval.created++;
    this.upFrom(creator, (each) => {
      each.createdBeneath.add(event);
      this.changed(each);
    });
  }
}
