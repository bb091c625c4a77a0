/** What one program has done since its exec, including its forks that have not run another program. */
import { STREAM, TRAIT } from '../../abi/generated.js';
import { RequestTrend } from './request-trend.js';
import type { SensorEvent } from './sensor-event.js';

/** How many of the latest exchanges and turns are kept. */
const RECENT = 6;
const MAX_PROGRAMS = 64;
/** A SYN and a FIN count as a byte each. */
const MIN_MESSAGE_BYTES = 3;

export interface Traffic {
  sent: number;
  received: number;
}

function keepRecent(list: Traffic[], item: Traffic): void {
  if (list.push(item) > RECENT) list.shift();
}

/** Returns the traffic since `mark` and advances it, or undefined until there is a request and a reply. */
export function takeExchange(mark: Traffic, now: Traffic): Traffic | undefined {
  const exchange = { sent: now.sent - mark.sent, received: now.received - mark.received };
  if (exchange.sent < MIN_MESSAGE_BYTES || exchange.received < MIN_MESSAGE_BYTES) return undefined;
  mark.sent = now.sent;
  mark.received = now.received;
  return exchange;
}

function isChannel(stream: number): boolean {
  return stream === STREAM.pipe || stream === STREAM.unixSocket;
}

export class Behaviour {
  threads = 1;
  forks = 0;
  listens = false;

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
  helperThreads = 0;
  helperConnections = 0;
  deepConnections = 0;

  connections = 0;
  readonly traffic: Traffic = { sent: 0, received: 0 };
  /** A request and its reply, as far as the sensor's samples of one connection tell them apart. */
  readonly exchanges: Traffic[] = [];
  /** A turn is all of the program's traffic between two consecutive execs beneath it. */
  readonly turns: Traffic[] = [];
  turnCount = 0;
  /** The programs that it started itself, from its first turn on. */
  commandCount = 0;
  repeatedCommands = 0;
  private readonly commands = new Set<number>();
  readonly trend = new RequestTrend();
  private readonly lastTurn: Traffic = { sent: 0, received: 0 };

  /** How many events could have changed the verdict, and the count at which the next verdict is due. */
  changes = 0;
  nextVerdict = 1;

  constructor(
    readonly pid: number,
    public parent?: Behaviour,
    /** Absent for a program that began before the sensor. */
    readonly exec?: SensorEvent,
  ) {}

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
    if (this.programs.size < MAX_PROGRAMS) this.programs.add(program);
  }

  /** Counts an exec beneath this program, and returns whether it ended a turn. */
  countDescendant(exec: SensorEvent, depth: number): boolean {
    this.descendants++;
    this.depth = Math.max(this.depth, depth);
    this.mostArguments = Math.max(this.mostArguments, exec.arguments);
    if (exec.traits & TRAIT.script) this.scripts++;
    if (exec.traits & TRAIT.sandboxed) this.sandboxed++;
    const turn = takeExchange(this.lastTurn, this.traffic);
    if (turn) {
      keepRecent(this.turns, turn);
      this.turnCount++;
    }
    if (depth === 1 && this.turnCount > 0) this.countCommand(exec);
    return turn !== undefined;
  }

  /** A command is known only by its program and the length of its arguments. */
  private countCommand({ program, argumentBytes }: SensorEvent): void {
    const command = program + argumentBytes * 2 ** 32;
    this.commandCount++;
    if (this.commands.has(command)) this.repeatedCommands++;
    else if (this.commands.size < MAX_PROGRAMS) this.commands.add(command);
  }

  countExchange(exchange: Traffic): void {
    keepRecent(this.exchanges, exchange);
    this.trend.add(exchange.sent);
  }
}
