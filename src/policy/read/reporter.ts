import { type Diagnostic, LINE_BREAK } from '../diagnostics.js';
import { LIMITS } from '../limits.js';

/** Offsets into the decoded source; `end` is not included. */
export interface Span {
  start: number;
  end: number;
}

export const START_OF_FILE: Span = { start: 0, end: 0 };

export function isQuotedAt(text: string, { start }: Span): boolean {
  return /["'`]/.test(text.charAt(start - 1));
}

/** A fault in one piece of text, from a parser that does not know where in the file that text stands. */
export class Mistake extends Error {
  constructor(
    message: string,
    readonly suggestion?: string,
    /** The part of the text at fault, if not all of it. */
    readonly part?: Span,
  ) {
    super(message);
  }
}

export type Warn = (message: string, suggestion?: string) => void;

/** Thrown once reading on would be pointless or slow. The reason is already among the diagnostics. */
export class LoadAbandoned extends Error {}

/** Collects the diagnostics of one file. */
export class Reporter {
  private readonly found = new Map<string, Diagnostic>();
  private readonly counts = { error: 0, warning: 0 };
  private lineStarts?: number[];

  constructor(
    readonly text: string,
    private readonly keepsIdleRules = false,
  ) {}

  get hasErrors(): boolean {
    return this.counts.error > 0;
  }

  get diagnostics(): Diagnostic[] {
    return [...this.found.values()].sort((a, b) => a.line - b.line || a.column - b.column);
  }

  error(span: Span, message: string, suggestion?: string): void {
    if (this.counts.error === LIMITS.errors) {
      this.abandon(span, `more than ${LIMITS.errors} errors`, 'mend the others, then check again');
    }
    this.add('error', span, message, suggestion);
  }

  warn(span: Span, message: string, suggestion?: string): void {
    if (this.counts.warning < LIMITS.warnings) this.add('warning', span, message, suggestion);
    else if (this.counts.warning === LIMITS.warnings) {
      this.add('warning', span, `more than ${LIMITS.warnings} warnings; the rest are not shown`);
    }
  }

  /** Reports a rule or entry that protects nothing: an error, or a warning if such rules are kept. */
  idle(span: Span, message: string, suggestion?: string): void {
    this[this.keepsIdleRules ? 'warn' : 'error'](span, message, suggestion);
    const added = this.found.get(keyOf(span, message));
    if (added) added.idle = true;
  }

  abandon(span: Span, message: string, suggestion?: string): never {
    this.add('error', span, message, suggestion);
    throw new LoadAbandoned(message);
  }

  /** Runs a parser over the text at `source`, and reports its Mistake, if any, in place of a result. */
  attempt<Result>(source: Span & { text: string }, parse: () => Result): Result | undefined {
    try {
      return parse();
    } catch (error) {
      if (!(error instanceof Mistake)) throw error;
      this.error(error.part ? this.narrow(source, error.part) : source, error.message, error.suggestion);
      return undefined;
    }
  }

  /** Escapes and folded lines shift offsets, so such a value is underlined whole. */
  narrow(source: Span & { text: string }, part: Span): Span {
    const verbatim = this.text.startsWith(source.text.slice(0, part.end), source.start);
    return verbatim ? { start: source.start + part.start, end: source.start + part.end } : source;
  }

  position(offset: number): { line: number; column: number } {
    this.lineStarts ??= findLineStarts(this.text);
    let low = 0;
    let high = this.lineStarts.length - 1;
    while (low < high) {
      const middle = (low + high + 1) >> 1;
      if ((this.lineStarts[middle] ?? 0) <= offset) low = middle;
      else high = middle - 1;
    }
    return { line: low + 1, column: offset - (this.lineStarts[low] ?? 0) + 1 };
  }

  private add(severity: Diagnostic['severity'], span: Span, message: string, suggestion?: string): void {
    // An alias brings the same fault back each time it is used.
    const key = keyOf(span, message);
    if (this.found.has(key)) return;
    this.counts[severity]++;
    const length = Math.max(1, span.end - span.start);
    const place = this.position(span.start);
    this.found.set(key, { severity, message, ...place, length, ...(suggestion && { suggestion }) });
  }
}

function keyOf({ start }: Span, message: string): string {
  return `${start} ${message}`;
}

function findLineStarts(text: string): number[] {
  const starts = [0];
  for (const match of text.matchAll(LINE_BREAK)) starts.push(match.index + match[0].length);
  return starts;
}
