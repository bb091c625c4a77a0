/** What one program has done since its exec, including its forks that have not run another program. */
import { STREAM, TRAIT } from '../../abi/generated.js';
import { Conversation } from './conversation.js';
import { inputBetween, KEY_BYTES, type SensorEvent } from './sensor-event.js';

/** How many of the latest exchanges and turns are kept. */
const RECENT = 6;
const MAX_PROGRAMS = 64;

export interface Traffic {
  sent: number;
  received: number;
}

function keepRecent(list: Traffic[], item: Traffic): void {
  if (list.push(item) > RECENT) list.shift();
}

/** Adds one to the count of each kind of content in a mask. */
function countContents(counts: number[], contents: number): void {
  for (let rest = contents; rest; rest &= rest - 1) {
    const content = 31 - Math.clz32(rest & -rest);
    counts[content] = (counts[content] ?? 0) + 1;
  }
}

/** Adds a value to a set that has room, and returns whether the set lacked it. */
function isNewTo(set: Set<number>, value: number): boolean {
  if (set.has(value)) return false;
  if (set.size < MAX_PROGRAMS) set.add(value);
  return true;
}

/** The files and directories that were created. */
export class Creations {
  count = 0;
  beneath = 0;
  hidden = 0;
  renamed = 0;
  /** Indexed by CONTENT. */
  readonly contents: number[] = [];

  add({ traits, contents }: SensorEvent): void {
    this.count++;
    if (traits & TRAIT.beneath) this.beneath++;
    if (traits & TRAIT.hidden) this.hidden++;
    if (traits & TRAIT.renamed) this.renamed++;
    countContents(this.contents, contents);
  }
}

function isChannel(stream: number): boolean {
  return stream === STREAM.pipe || stream === STREAM.unixSocket;
}

export class Behaviour {
  threads = 1;
  forks = 0;
  listens = false;
  /** Its own process's latest event that has counters, and its latest request. */
  counters?: SensorEvent;
  private lastRequest?: SensorEvent;
  /** What its count of bytes read will be once it has its latest client's reply. */
  private readWithReply?: number;
  readonly created = new Creations();

  /** How many programs it started directly. The counts below are of those programs. */
  started = 0;
  running = 0;
  mostAtOnce = 0;
  failed = 0;
  captured = 0;
  fed = 0;
  inputClosed = 0;
  onNewTerminal = 0;
  onNetwork = 0;
  commandStrings = 0;
  ownGroups = 0;
  copies = 0;
  withChannels = 0;
  otherUsers = 0;
  otherDirectories = 0;
  moreVariables = 0;
  arguments = 0;
  readonly programs = new Set<number>();

  /** This group of counts covers the programs beneath it, at any depth. */
  descendants = 0;
  depth = 0;
  scripts = 0;
  sandboxed = 0;
  mostArguments = 0;
  mostOptions = 0;
  /** How often input came to it or to one of them, between two of that program's acts. */
  inputs = 0;
  readonly programsBeneath = new Set<number>();
  /** By CONTENT: how many had such a file among their arguments. */
  readonly namedBeneath: number[] = [];
  /** With its own. */
  readonly createdBeneath = new Creations();
  helperThreads = 0;
  helperCode = 0;
  helperConnections = 0;
  deepConnections = 0;

  connections = 0;
  sent = 0;
  /** A request, and the start of its reply. */
  readonly exchanges: Traffic[] = [];
  /** A turn is all of the program's traffic between two consecutive execs beneath it. */
  readonly turns: Traffic[] = [];
  turnCount = 0;
  /** The programs that it started itself, from its first turn on. */
  commandCount = 0;
  repeatedCommands = 0;
  private readonly commands = new Set<number>();
  private openTurn?: Traffic;
  readonly conversation = new Conversation();

  /** How many events could have changed the verdict, and the count at which the next verdict is due. */
  changes = 0;
  nextVerdict = 1;

  constructor(
    readonly pid: number,
    public parent?: Behaviour,
    /** Absent if the sensor did not report it. */
    readonly exec?: SensorEvent,
  ) {}

  get readsTerminal(): boolean {
    return ((this.exec?.input ?? 0) & ~STREAM.shared) === STREAM.terminal;
  }

  countChild({ input, output, traits, channels, variables, program, arguments: count }: SensorEvent): void {
    const has = (trait: number): number => (traits & trait ? 1 : 0);
    this.started++;
    this.mostAtOnce = Math.max(this.mostAtOnce, ++this.running);
    if (isChannel(output) || output === STREAM.file) this.captured++;
    if (isChannel(input)) this.fed++;
    if (input === STREAM.device || input === STREAM.closed) this.inputClosed++;
    if (output === STREAM.terminal) this.onNewTerminal++;
    if (output === STREAM.networkSocket) this.onNetwork++;
    if (channels > 0) this.withChannels++;
    if (this.exec && variables > this.exec.variables) this.moreVariables++;
    this.commandStrings += has(TRAIT.commandString);
    this.ownGroups += has(TRAIT.groupLeader);
    this.copies += has(TRAIT.sameProgram);
    this.otherUsers += has(TRAIT.otherUser);
    this.otherDirectories += has(TRAIT.otherDirectory);
    this.arguments += count;
    isNewTo(this.programs, program);
  }

  /** Counts an exec beneath this program, and returns whether it ended a turn. */
  countDescendant(exec: SensorEvent, depth: number): boolean {
    this.descendants++;
    this.depth = Math.max(this.depth, depth);
    this.mostArguments = Math.max(this.mostArguments, exec.arguments);
    this.mostOptions = Math.max(this.mostOptions, exec.options);
    if (exec.traits & TRAIT.script) this.scripts++;
    if (exec.traits & TRAIT.sandboxed) this.sandboxed++;
    countContents(this.namedBeneath, exec.contents);

    const turn = this.openTurn;
    this.openTurn = undefined;
    if (turn) {
      keepRecent(this.turns, turn);
      this.turnCount++;
    }
    // A command is known only by its program and the length of its arguments.
    const isNewCommand = isNewTo(this.commands, exec.program + exec.argumentBytes * 2 ** 32);
    const { interval } = this.conversation;
    interval.started++;
    if (isNewCommand) interval.newCommands++;
    if (isNewTo(this.programsBeneath, exec.program)) interval.newPrograms++;
    if (depth === 1 && this.turnCount > 0) {
      this.commandCount++;
      if (!isNewCommand) this.repeatedCommands++;
    }
    return turn !== undefined;
  }

  countExchange(exchange: Traffic, opensConnection: boolean): void {
    keepRecent(this.exchanges, exchange);
    this.sent += exchange.sent;
    this.openTurn = {
      sent: exchange.sent + (this.openTurn?.sent ?? 0),
      received: exchange.received + (this.openTurn?.received ?? 0),
    };
    this.conversation.add(exchange.sent, opensConnection);
  }

  /** A client that it started has made one request for it, and passed the reply on. That was no action. */
  countRequestOf(client: Behaviour, passedOn: number): void {
    const { interval } = this.conversation;
    const read = this.counters?.read ?? 0;
    interval.started = Math.max(0, interval.started - 1 - client.descendants);
    interval.read += Math.max(0, read - (this.readWithReply ?? read));
    this.readWithReply = read + passedOn;
    this.countExchange(
      client.exchanges.reduce((one, other) => (other.sent > one.sent ? other : one)),
      false,
    );
  }

  /** Takes in the counters of an event of its own process. Returns whether input has come since the last. */
  readCounters(event: SensorEvent): boolean {
    const { counters: last, lastRequest } = this;
    const { interval } = this.conversation;
    this.counters = event;
    this.threads = Math.max(this.threads, event.threads);
    if (event.kind === 'request') {
      this.lastRequest = event;
      // What it reads during a handshake is certificates.
      const endsHandshake = this.conversation.opening && !(event.traits & TRAIT.newConnection);
      if (lastRequest && !endsHandshake) interval.read += readBesideNetwork(lastRequest, event);
    }
    const input = last ? inputBetween(last, event) : 0;
    if (input === 0) return false;
    // A pipe's position counts writes, of any length.
    if (input > KEY_BYTES || !this.readsTerminal) interval.lines++;
    return true;
  }
}

/** A runtime that sends with write(2) takes its replies with read(2). send(2) and recv(2) are not counted. */
function readBesideNetwork(earlier: SensorEvent, later: SensorEvent): number {
  const read = (later.read - earlier.read) >>> 0;
  const received = (later.received - earlier.received) >>> 0;
  const usesWrite = (later.written - earlier.written) >>> 0 >= 0.9 * later.request;
  return usesWrite ? Math.max(0, read - received) : read;
}
