/**
 * Follows the sizes of a program's requests. An agent sends its whole conversation each time, so each
 * request is the last one, the model's tool call and that tool's output.
 */

/** A tool call and its result add at least this much. */
const LEAST_RISE = 100;
const USUAL_RISE = 4000;
/** A request this many times smaller than the last is about something else, such as a title. */
const ASIDE = 5;
/** No conversation fits in fewer bytes. */
const LEAST_REQUEST = 250;
/** A TLS ClientHello usually has less than the first size. With a post-quantum key it has less than the second. */
const USUAL_HELLO = 700;
const LARGE_HELLO = 2100;
/** HTTP/2 sends the headers in full only once, so its second request may be this much smaller for that. */
const HEADERS = 500;
/** A poll has the size of an earlier one, give or take a counter's digits. */
const SAME_SIZE = 24;
const SIZES_KEPT = 8;
const STEPS_KEPT = 4;
/** Fewer bytes than this are a runtime's own wake-ups. */
export const SOME_READING = 100;

/** What a program and its descendants did between two requests. */
export class Interval {
  started = 0;
  /** Commands, and programs, that it had not started before. */
  newCommands = 0;
  newPrograms = 0;
  /** Files that it created itself, in plain sight in its working directory. */
  created = 0;
  /** How often more input came than a key. */
  lines = 0;
  /** Bytes that it read from files and pipes. */
  read = 0;
  /** The most bytes that one of the programs it started wrote. */
  output = 0;

  get hasActed(): boolean {
    return this.started + this.created > 0 || this.read >= SOME_READING;
  }

  /** `read` lacks what other threads read, and `output` includes what went to files. */
  get toolOutput(): number {
    return Math.min(this.read, this.output) || Math.max(this.read, this.output);
  }
}

/** A request that was larger than the one before. */
export interface Step {
  rise: number;
  before: Interval;
  /** How much larger a tool's output was than in the interval before. */
  outputRise: number;
}

/** Successive requests on one subject. */
class Thread {
  last = 0;
  /** The size from which the latest steps rose. */
  first = 0;
  /** The latest steps since a request that was smaller than the one before. */
  steps: Step[] = [];

  private count = 0;
  private lastOutput = 0;

  /** Whether a request of this size carries the thread on. */
  continues(size: number, before: Interval): boolean {
    const mayLackHeaders = this.count === 1 && this.last > LARGE_HELLO && before.hasActed;
    return this.count > 0 && size - this.last >= LEAST_RISE - (mayLackHeaders ? HEADERS : 0);
  }

  add(size: number, before: Interval): void {
    if (this.continues(size, before)) {
      const step = {
        rise: Math.max(0, size - this.last),
        before,
        outputRise: before.toolOutput - this.lastOutput,
      };
      if (this.steps.push(step) > STEPS_KEPT) this.steps.shift();
    } else {
      this.steps = [];
      this.first = size;
    }
    this.last = size;
    this.lastOutput = before.toolOutput;
    this.count++;
  }
}

export class Conversation {
  main = new Thread();
  private side = new Thread();
  private readonly sizes: number[] = [];
  /** The size of a request that may turn out to be a handshake. */
  opening?: number;
  /** Since the main thread's last request. */
  interval = new Interval();

  requests = 0;
  rises = 0;
  /** Small rises since the last request that was not one. */
  risesInRow = 0;
  leaps = 0;
  repeats = 0;
  falls = 0;
  asides = 0;

  /** A small request that opens a connection is a handshake if the next request is on an open connection. */
  add(size: number, opensConnection: boolean): void {
    const { opening } = this;
    this.requests++;
    this.opening = undefined;
    if (opening && opensConnection) this.sort(opening);
    const mayBeHello = size <= USUAL_HELLO || size <= Math.min(LARGE_HELLO, this.main.last);
    if (opensConnection && mayBeHello) this.opening = size;
    else this.sort(size);
  }

  private sort(size: number): void {
    const isRepeat = this.sizes.some((each) => Math.abs(each - size) <= SAME_SIZE);
    if (isRepeat && !(size - this.main.last < LEAST_RISE && this.main.continues(size, this.interval))) {
      this.repeats++;
      return;
    }
    if (this.sizes.push(size) > SIZES_KEPT) this.sizes.shift();
    if (size < LEAST_REQUEST || size * ASIDE < this.main.last) this.addAside(size);
    else this.addToMain(size);
  }

  private addToMain(size: number): void {
    const rise = size - this.main.last;
    const isSmallRise = this.main.last > 0 && rise >= LEAST_RISE && rise <= USUAL_RISE;
    if (isSmallRise) this.rises++;
    else if (rise < 0) this.falls++;
    else if (this.main.last > 0 && rise > USUAL_RISE) this.leaps++;
    this.risesInRow = isSmallRise ? this.risesInRow + 1 : 0;
    this.main.add(size, this.interval);
    this.interval = new Interval();
  }

  /** A side thread that keeps rising takes over, as after one large upload or once a history is cut short. */
  private addAside(size: number): void {
    this.asides++;
    this.side.add(size, new Interval());
    if (this.side.steps.length > 1) [this.main, this.side] = [this.side, new Thread()];
  }
}
