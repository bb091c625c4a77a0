/** Follows the sensor's events, and says when a program is due a verdict. Only their order counts, never their times. */
import { Conduct, type Traffic, takeExchange } from './conduct.js';
import { type Sighting, TRAIT } from './sighting.js';

/** How far up the tree an event counts. */
const ANCESTORS = 6;
/** A verdict follows each of the first changes, and then ever fewer of them. */
const VERDICT_SPACING = 1.06;

interface Connection {
  owner: Conduct;
  seen: Traffic;
  lastExchange: Traffic;
}

export class Tracker {
  /** A fork shares its parent's conduct until it runs a program of its own. */
  private readonly processes = new Map<number, Conduct>();
  private readonly connections = new Map<number, Connection>();

  constructor(private readonly onDue: (conduct: Conduct) => void) {}

  /** Whether the process still runs this program. */
  isRunning(conduct: Conduct): boolean {
    return this.processes.get(conduct.pid) === conduct;
  }

  /** For events that were lost. */
  forgetAllBut(pids: Set<number>): void {
    for (const pid of this.processes.keys()) if (!pids.has(pid)) this.processes.delete(pid);
    for (const [id, { owner }] of this.connections) if (!pids.has(owner.pid)) this.connections.delete(id);
  }

  add(sighting: Sighting): void {
    const { kind, pid } = sighting;
    if (kind === 'fork') this.fork(sighting);
    else if (kind === 'exec') this.exec(sighting);
    else if (kind === 'exit') this.exit(sighting);
    else if (kind === 'listen') this.conductOf(pid).listens = true;
    else if (kind === 'connect') this.connect(sighting);
    else this.sample(sighting);
  }

  private conductOf(pid: number): Conduct {
    const conduct = this.processes.get(pid) ?? new Conduct(pid);
    this.processes.set(pid, conduct);
    return conduct;
  }

  private changed(conduct: Conduct, { urgent = false } = {}): void {
    // What has started nothing has shown too little to be judged.
    if (conduct.started === 0 || (++conduct.changes < conduct.nextVerdict && !urgent)) return;
    conduct.nextVerdict = conduct.changes * VERDICT_SPACING;
    if (this.isRunning(conduct)) this.onDue(conduct);
  }

  private noteThreads(conduct: Conduct, { threads }: Sighting, pid: number): void {
    if (conduct.pid === pid) conduct.threads = Math.max(conduct.threads, threads);
    const { parent } = conduct;
    if (parent) parent.helperThreads = Math.max(parent.helperThreads, threads);
  }

  private fork(sighting: Sighting): void {
    const conduct = this.conductOf(sighting.parent);
    this.processes.set(sighting.pid, conduct);
    conduct.forks++;
    if (sighting.traits & TRAIT.sandboxed) conduct.sandboxed++;
    this.noteThreads(conduct, sighting, sighting.parent);
  }

  private exec(sighting: Sighting): void {
    const before = this.conductOf(sighting.pid);
    const isChild = before.pid !== sighting.pid;
    const parent = isChild ? before : before.parent;
    this.processes.set(sighting.pid, new Conduct(sighting.pid, parent, sighting));
    if (isChild) before.countChild(sighting);
    for (let above = parent, depth = 1; above && depth <= ANCESTORS; above = above.parent, depth++) {
      this.changed(above, { urgent: above.countDescendant(sighting, depth) });
    }
  }

  private exit({ pid, traits }: Sighting): void {
    const conduct = this.processes.get(pid);
    this.processes.delete(pid);
    if (conduct?.pid !== pid || !conduct.parent) return;
    conduct.parent.running--;
    if (traits & TRAIT.failed) conduct.parent.failed++;
    // Otherwise a line of processes that each start the next and end would be remembered whole.
    conduct.parent = undefined;
  }

  private connect(sighting: Sighting): void {
    const owner = this.conductOf(sighting.pid);
    const nothing = (): Traffic => ({ sent: 0, received: 0 });
    this.connections.set(sighting.connection, { owner, seen: nothing(), lastExchange: nothing() });
    this.noteThreads(owner, sighting, sighting.pid);
    owner.connections++;
    this.changed(owner);
    for (let above = owner.parent, depth = 1; above && depth <= ANCESTORS; above = above.parent, depth++) {
      if (depth === 1) above.helperConnections++;
      else above.deepConnections++;
      this.changed(above);
    }
  }

  private sample({ kind, connection: id, sent, received }: Sighting): void {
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
