/** Tracks the sizes of successive requests. An agent resends its whole conversation, so they grow. */

/** A tool call and its result add at least this much. */
const LEAST_RISE = 150;
const USUAL_RISE = 4000;
/** Requests on one connection with no fork between them are seen as one. */
const MOST_MERGED = 3;
/** A request this many times smaller than the last is about something else, such as a title. */
const ASIDE = 5;

function isRise(before: number, after: number): boolean {
  return after - before >= LEAST_RISE && after - before <= USUAL_RISE;
}

export class RequestTrend {
  rises = 0;
  /** Rises since the last request that was not a rise. */
  risesInRow = 0;
  leaps = 0;
  repeats = 0;
  falls = 0;
  asides = 0;
  private last = 0;

  add(sent: number): void {
    const { last } = this;
    if (sent * ASIDE < last) {
      this.asides++;
      return;
    }
    this.last = sent;
    if (last * ASIDE < sent) return;
    for (let merged = 1; merged <= (Math.min(last, sent) > USUAL_RISE ? MOST_MERGED : 1); merged++) {
      if (!isRise(last / merged, sent) && !isRise(last, sent / merged)) continue;
      if (isRise(last, sent / merged)) this.last = sent / merged;
      this.rises++;
      this.risesInRow++;
      return;
    }
    this.risesInRow = 0;
    if (Math.abs(sent - last) < LEAST_RISE) this.repeats++;
    else if (sent > last) this.leaps++;
    else this.falls++;
  }
}
