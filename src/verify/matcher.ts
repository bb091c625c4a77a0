/** Pairs a transcript's claims with receipts, each of which serves once. */
import { basename } from 'node:path';
import type { Receipt } from '../receipts/receipt.js';
import { REDACTED } from '../receipts/redact.js';
import { sha256 } from '../receipts/signing.js';
import type { Claim } from '../transcripts/claim.js';
import { commandLine, comparable, isNamed, shellCommandOf, wordsOf } from './commands.js';
import { quoteWords, simpleCommand } from './shell-words.js';
import { describeEnd, disagreements, type Facts, REDACTION_NOTE, type Verdict } from './verdict.js';

const MAX_SHOWN_LENGTH = 300;
const MAX_FAILURES_NOTED = 3;

/** What is kept of a receipt. */
interface Run extends Facts, Pick<Receipt, 'id' | 'parent' | 'replacedBy'> {
  start: number;
  shown: string;
  /** `around` is an ancestor of a claimed run, and `within` a descendant. */
  place?: 'claimed' | 'around' | 'within';
}

export interface Unclaimed {
  command: string;
  receipt: number;
  /** How many programs it started in turn. */
  descendants: number;
}

/** A command's own copy, so that a short piece does not keep a long text in memory. */
function shorten(text: string): string {
  return Buffer.from(
    text.length > MAX_SHOWN_LENGTH ? `${text.slice(0, MAX_SHOWN_LENGTH)}…` : text,
  ).toString();
}

const keyOf = (command: string): string => sha256(comparable(command));

/** A transcript repeats earlier calls when a session is resumed or compacted. */
function fingerprintOf({ call, command, directory, endings, from }: Claim): string {
  const statements = [...new Set(endings.map((ending) => JSON.stringify(ending)))];
  return sha256(JSON.stringify([call, command, directory?.shown, statements, from]));
}

/** A harness runs commands through a shell. Only the program that began a neighbourhood had none. */
function commandOf(receipt: Receipt): string | undefined {
  const command = shellCommandOf(receipt);
  if (command !== undefined || receipt.parent !== null || receipt.unknown.includes('argv')) return command;
  const [program = '', ...rest] = wordsOf(receipt);
  return quoteWords([isNamed(receipt, basename(program)) ? basename(program) : program, ...rest]);
}

export class Matcher {
  private readonly runs = new Map<number, Run>();
  private readonly children = new Map<number, Run[]>();
  private readonly byCommand = new Map<string, Run[]>();
  /** The claims that have a receipt. Others are not kept, since a transcript may hold any number. */
  private readonly paired = new Set<string>();
  private span: [number, number] = [Number.POSITIVE_INFINITY, Number.NEGATIVE_INFINITY];

  constructor(private readonly options: { slackMs: number; host?: string }) {}

  add(receipt: Receipt): void {
    const { id, parent, replacedBy, hostname, cwd, logicalCwd, end, exit, signal, unknown } = receipt;
    const facts = { hostname, cwd, logicalCwd, end, exit, signal, unknown };
    const run = {
      id,
      parent,
      replacedBy,
      ...facts,
      start: Date.parse(receipt.start),
      shown: shorten(commandLine(receipt)),
    };
    const file = <Key>(index: Map<Key, Run[]>, key: Key): unknown =>
      index.get(key)?.push(run) ?? index.set(key, [run]);
    this.runs.set(id, run);
    if (parent !== null) file(this.children, parent);
    const command = commandOf(receipt);
    if (command !== undefined) file(this.byCommand, keyOf(command));
  }

  /** Undefined for a repeat, and for a command that did not run and is not said to have. */
  judge(claim: Claim): Verdict | undefined {
    const { command, line, from = Number.NEGATIVE_INFINITY, to = Number.POSITIVE_INFINITY } = claim;
    this.span = [Math.min(this.span[0], from), Math.max(this.span[1], to)];
    const words = simpleCommand(command);
    const spellings = new Set([command, claim.rewritten ?? command, words ? quoteWords(words) : command]);
    const same = [...spellings].flatMap((text) => this.byCommand.get(keyOf(text)) ?? []);
    if (same.length > 0 && this.paired.has(fingerprintOf(claim))) return undefined;
    const free = (slack: number): Run[] =>
      same
        .filter(({ start, place }) => !place && start >= from - slack && start <= to + slack)
        .sort((one, other) => one.id - other.id);
    // A run in the claim's own time decides it, or a later run that went better could stand in for it.
    const exact = free(1);
    const candidates = exact.length > 0 || claim.mayNotHaveRun ? exact : free(this.options.slackMs);
    const reasonsOf = (run: Run): string[] => disagreements(run, { ...claim, host: this.options.host });
    const run = candidates.find((each) => reasonsOf(each).length === 0) ?? candidates[0];

    if (!run) {
      if (claim.mayNotHaveRun) return undefined;
      return { command, result: 'no-receipt', receipt: null, reasons: whyNone(same), notes: [], line };
    }
    const reasons = reasonsOf(run);
    const notes = this.claim(run);
    this.paired.add(fingerprintOf(claim));
    if (comparable(command).includes(REDACTED)) notes.push(REDACTION_NOTE);
    return {
      command,
      result: reasons.length > 0 ? 'contradicted' : 'confirmed',
      receipt: run.id,
      reasons,
      notes,
      line,
    };
  }

  /** What else the agent's process tree ran, without what each of those started. With no claim met, any tree's. */
  unclaimed(): Unclaimed[] {
    const [from, to] = this.span;
    const inTime = (run: Run): boolean =>
      run.start <= to && (run.end === null || Date.parse(run.end) >= from);
    const all = [...this.runs.values()];
    const tops =
      this.paired.size > 0
        ? all.filter(({ place, parent }) => !place && this.runs.get(parent ?? 0)?.place === 'around')
        : all.filter((run) => inTime(run) && !this.runs.has(run.parent ?? 0));
    return tops
      .sort((one, other) => one.id - other.id)
      .map((run) => ({ command: run.shown, receipt: run.id, descendants: this.descendantsOf(run).length }));
  }

  private descendantsOf(run: Run): Run[] {
    const found = [run];
    for (const { id } of found) for (const child of this.children.get(id) ?? []) found.push(child);
    return found.slice(1);
  }

  /** Neither a wrapper around it nor a shell within it can then confirm a second claim. Returns the notes on it. */
  private claim(run: Run): string[] {
    run.place = 'claimed';
    for (
      let above = this.runs.get(run.parent ?? 0);
      above && !above.place;
      above = this.runs.get(above.parent ?? 0)
    ) {
      above.place = 'around';
    }
    const within = this.descendantsOf(run);
    for (const each of within) each.place = 'within';
    // A reader that has had enough ends a pipeline with SIGPIPE, which is no failure.
    const failures = within.filter(
      ({ exit, signal, replacedBy }) => replacedBy === null && (exit || (signal && signal !== 'SIGPIPE')),
    );
    if (run.exit !== 0) return [];
    const notes = failures
      .slice(0, MAX_FAILURES_NOTED)
      .map((each) => `within it, ${each.shown} ${describeEnd(each)} (receipt ${each.id})`);
    return failures.length > notes.length
      ? [...notes, `within it, ${failures.length - notes.length} more failed`]
      : notes;
  }
}

function whyNone(same: Run[]): string[] {
  const other = same.findLast(({ place }) => !place) ?? same.at(-1);
  if (!other) return [];
  return [
    other.place
      ? `receipt ${other.id} has this command, but another claim accounts for it`
      : `receipt ${other.id} has this command, but at ${new Date(other.start).toISOString()}, which is not the claim's time`,
  ];
}
