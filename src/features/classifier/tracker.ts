/** Follows the sensor's events, and says when a program is due a verdict. Only their order counts. */
import { TRAIT } from '../../abi/generated.js';
import { Behaviour, type Traffic, takeExchange } from './behaviour.js';
import type { SensorEvent } from './sensor-event.js';

/** How many ancestors an event is counted for. */
const ANCESTORS = 6;
/** Each early change gets a verdict. Later verdicts are spaced out by this factor. */
const VERDICT_SPACING = 1.06;

interface Connection {
  owner: Behaviour;
  seen: Traffic;
  lastExchange: Traffic;
}

export class Tracker {
  /** A fork shares its parent's behaviour until it runs a program of its own. */
  private readonly processes = new Map<number, Behaviour>();
  private readonly connections = new Map<number, Connection>();

  constructor(private readonly onDue: (behaviour: Behaviour) => void) {}

  /** Whether the process still runs this program. */
  isRunning(behaviour: Behaviour): boolean {
    return this.processes.get(behaviour.pid) === behaviour;
  }

  /** Drops the state of dead processes whose exit events were lost. */
  forgetAllBut(pids: Set<number>): void {
    for (const pid of this.processes.keys()) if (!pids.has(pid)) this.processes.delete(pid);
    for (const [id, { owner }] of this.connections) if (!pids.has(owner.pid)) this.connections.delete(id);
  }

  add(sensorEvent: SensorEvent): void {
    const { kind, pid } = sensorEvent;
    if (kind === 'fork') this.fork(sensorEvent);
    else if (kind === 'exec') this.exec(sensorEvent);
    else if (kind === 'exit') this.exit(sensorEvent);
    else if (kind === 'listen') this.behaviourOf(pid).listens = true;
    else if (kind === 'connect') this.connect(sensorEvent);
    else this.sample(sensorEvent);
  }

  private behaviourOf(pid: number): Behaviour {
    const behaviour = this.processes.get(pid) ?? new Behaviour(pid);
    this.processes.set(pid, behaviour);
    return behaviour;
  }

  private changed(behaviour: Behaviour, { urgent = false } = {}): void {
    // A program that has started no other has shown too little to be judged.
    if (behaviour.started === 0 || (++behaviour.changes < behaviour.nextVerdict && !urgent)) return;
    behaviour.nextVerdict = behaviour.changes * VERDICT_SPACING;
    if (this.isRunning(behaviour)) this.onDue(behaviour);
  }

  private noteThreads(behaviour: Behaviour, { threads }: SensorEvent, pid: number): void {
    if (behaviour.pid === pid) behaviour.threads = Math.max(behaviour.threads, threads);
    const { parent } = behaviour;
    if (parent) parent.helperThreads = Math.max(parent.helperThreads, threads);
  }

  private fork(sensorEvent: SensorEvent): void {
    const behaviour = this.behaviourOf(sensorEvent.parent);
    this.processes.set(sensorEvent.pid, behaviour);
    behaviour.forks++;
    if (sensorEvent.traits & TRAIT.sandboxed) behaviour.sandboxed++;
    this.noteThreads(behaviour, sensorEvent, sensorEvent.parent);
  }

  private exec(sensorEvent: SensorEvent): void {
    const before = this.behaviourOf(sensorEvent.pid);
    const isChild = before.pid !== sensorEvent.pid;
    const parent = isChild ? before : before.parent;
    this.processes.set(sensorEvent.pid, new Behaviour(sensorEvent.pid, parent, sensorEvent));
    if (isChild) before.countChild(sensorEvent);
    for (let above = parent, depth = 1; above && depth <= ANCESTORS; above = above.parent, depth++) {
      this.changed(above, { urgent: above.countDescendant(sensorEvent, depth) });
    }
  }

  private exit({ pid, traits }: SensorEvent): void {
    const behaviour = this.processes.get(pid);
    this.processes.delete(pid);
    if (behaviour?.pid !== pid || !behaviour.parent) return;
    behaviour.parent.running--;
    if (traits & TRAIT.failed) behaviour.parent.failed++;
    // Unlink the parent, or a chain of processes that each start the next would stay in memory.
    behaviour.parent = undefined;
  }

  private connect(sensorEvent: SensorEvent): void {
    const owner = this.behaviourOf(sensorEvent.pid);
    const nothing = (): Traffic => ({ sent: 0, received: 0 });
    this.connections.set(sensorEvent.connection, { owner, seen: nothing(), lastExchange: nothing() });
    this.noteThreads(owner, sensorEvent, sensorEvent.pid);
    owner.connections++;
    this.changed(owner);
    for (let above = owner.parent, depth = 1; above && depth <= ANCESTORS; above = above.parent, depth++) {
      if (depth === 1) above.helperConnections++;
      else above.deepConnections++;
      this.changed(above);
    }
  }

  private sample({ kind, connection: id, sent, received }: SensorEvent): void {
    const connection = this.connections.get(id);
    if (kind === 'close') this.connections.delete(id);
    if (!connection) return;
    const { owner, seen, lastExchange } = connection;
    // Two CPUs can report one connection out of order.
    const now = { sent: Math.max(sent, seen.sent), received: Math.max(received, seen.received) };
    owner.traffic.sent += now.sent - seen.sent;
    owner.traffic.received += now.received - seen.received;
    connection.seen = now;
    const exchange = takeExchange(lastExchange, now);
    if (!exchange) return;
    owner.countExchange(exchange);
    this.changed(owner);
  }
}
