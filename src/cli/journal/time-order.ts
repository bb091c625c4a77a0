/** Denials and allowed acts reach the journal by separate routes, so it holds them a little out of order. */

/** How many later events an event may be stored behind, and still be put in its place. */
const WINDOW = 50_000;

export class TimeOrder {
  private held: { time: string; line: string }[] = [];
  /** The latest time among the lines that were held at the previous `tick`. */
  private settled = '';

  constructor(
    private readonly print: (lines: string[]) => void,
    private readonly window = WINDOW,
  ) {}

  /** `time` is ISO 8601 in UTC. Lines of one time keep their order. */
  add(time: string, line: string): void {
    if (this.held.push({ time, line }) >= 2 * this.window) this.release((_, index) => index < this.window);
  }

  /** For a stream with no end: prints the lines that have waited since the previous call. */
  tick(): void {
    this.release(({ time }) => time <= this.settled);
    this.settled = this.held.at(-1)?.time ?? '';
  }

  finish(): void {
    this.release(() => true);
  }

  private release(isDue: (held: { time: string }, index: number) => boolean): void {
    this.held.sort((one, other) => Number(one.time > other.time) - Number(one.time < other.time));
    const due = this.held.splice(0, this.held.findLastIndex(isDue) + 1);
    if (due.length > 0) this.print(due.map(({ line }) => line));
  }
}
