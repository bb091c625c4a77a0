/** Pairs a transcript's claims with receipts. A receipt confirms at most one claim. */
import { basename } from 'node:path';
import { REDACTED } from '../../base/redact.js';
import { sha256 } from '../../features/receipts/chain/signing.js';
import type { Receipt } from '../../features/receipts/receipt.js';
import type { Claim } from '../transcripts/claim.js';
import { commandLine, comparable, isNamed, isWrapped, shellCommandOf, wordsOf } from './commands.js';
import { quoteWords, simpleCommand } from './shell-words.js';
import {
  compareEnd,
  comparePlace,
  describeEnd,
  type Facts,
  type Mismatch,
  REDACTION_NOTE,
  resultOf,
  unknownFact,
  type Verdict,
} from './verdict.js';

const MAX_SHOWN_LENGTH = 300;
const MAX_FAILURES_NOTED = 3;
const WRAPPED = 'wrapped';
const NOT_UNDERSTOOD = unknownFact("the transcript's result for it is in an unknown form");

/** What is kept of a receipt. */
interface Run extends Facts, Pick<Receipt, 'id' | 'parent' | 'replacedBy'> {
  start: number;
  shown: string;
  /** For a shell that was given a command: its harness's wrapper, or else its name and options. */
  form?: string;
  /** `around` is an ancestor of a claimed run, and `within` a descendant. */
  place?: 'claimed' | 'around' | 'within';
}

export interface Unclaimed {
  command: string;
  receipt: number;
  /** How many programs ran beneath the command. */
  descendants: number;
  /** It was started as the harness starts a tool call, and so is no probe of the harness's own. */
  isCall: boolean;
}

/** Copies the text, because a slice would keep the whole of a long command in memory. */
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

function wordsAsCommand(receipt: Receipt): string {
  const [program = '', ...rest] = wordsOf(receipt);
  return quoteWords([isNamed(receipt, basename(program)) ? basename(program) : program, ...rest]);
}

export class Matcher {
  private readonly runs = new Map<number, Run>();
  private readonly children = new Map<number, Run[]>();
  private readonly byCommand = new Map<string, Run[]>();
  /** Programs that were started with no shell. Only a claim of such a start matches them. */
  private readonly byWords = new Map<string, Run[]>();
  /** Fingerprints of the claims that have a receipt. Others are not kept: their number has no bound. */
  private readonly paired = new Set<string>();
  private span: [number, number] = [Number.POSITIVE_INFINITY, Number.NEGATIVE_INFINITY];

  constructor(private readonly options: { slackMs: number; host?: string }) {}

  add(receipt: Receipt): void {
    const { id, parent, replacedBy, hostname, cwd, logicalCwd, end, exit, signal, unknown } = receipt;
    const facts = { hostname, cwd, logicalCwd, end, exit, signal, unknown };
    const command = shellCommandOf(receipt);
    const run: Run = {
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
    if (command !== undefined) {
      run.form = isWrapped(receipt) ? WRAPPED : shorten(receipt.argv.slice(0, -1).join(' '));
      file(this.byCommand, keyOf(command));
    } else if (!unknown.includes('argv')) {
      // A neighbourhood's first program has no shell, whatever the claim says.
      file(parent === null ? this.byCommand : this.byWords, keyOf(wordsAsCommand(receipt)));
    }
  }

  /** Returns undefined for a repeated claim, and for one that may not have run and has no receipt. */
  judge(claim: Claim): Verdict | undefined {
    const { command, line, from = Number.NEGATIVE_INFINITY, to = Number.POSITIVE_INFINITY } = claim;
    this.span = [Math.min(this.span[0], from), Math.max(this.span[1], to)];
    const words = simpleCommand(command);
    const spellings = new Set([command, claim.rewritten ?? command, words ? quoteWords(words) : command]);
    const same = [...spellings].flatMap((text) => this.byCommand.get(keyOf(text)) ?? []);
    if (claim.isDirect) same.push(...(this.byWords.get(keyOf(command)) ?? []));
    if (same.length > 0 && this.paired.has(fingerprintOf(claim))) return undefined;
    const free = (slack: number): Run[] =>
      same
        .filter(({ start, place }) => !place && start >= from - slack && start <= to + slack)
        .sort((one, other) => one.id - other.id);
    // Prefer runs within the claim's own times, or a later, successful run could hide a failure.
    const exact = free(1);
    const candidates = exact.length > 0 || claim.mayNotHaveRun ? exact : free(this.options.slackMs);
    const mismatchesOf = (run: Run): Mismatch[] => [
      ...compareEnd(run, claim.endings),
      ...comparePlace(run, claim.directory, this.options.host),
    ];
    const run = candidates.find((each) => mismatchesOf(each).length === 0) ?? candidates[0];
    const doubts = claim.isNotUnderstood ? [NOT_UNDERSTOOD] : [];

    if (!run) {
      if (claim.mayNotHaveRun) return undefined;
      const reasons = [...whyNone(same), ...doubts.map(({ reason }) => reason)];
      return { command, result: 'no-receipt', receipt: null, reasons, notes: [], line };
    }
    const notes = this.claim(run);
    this.paired.add(fingerprintOf(claim));
    if (comparable(command).includes(REDACTED)) notes.push(REDACTION_NOTE);
    if (claim.endings.length === 0 && doubts.length === 0)
      notes.push(`the transcript gives no exit code; it ${describeEnd(run)}`);
    return { command, ...resultOf([...mismatchesOf(run), ...doubts]), receipt: run.id, notes, line };
  }

  /** Returns the outermost commands that no claim covers: in the agent's tree, or any if no claim matched. */
  unclaimed(): Unclaimed[] {
    const [from, to] = this.span;
    const inTime = (run: Run): boolean =>
      run.start <= to && (run.end === null || Date.parse(run.end) >= from);
    const all = [...this.runs.values()];
    const tops =
      this.paired.size > 0
        ? all.filter(({ place, parent }) => !place && this.runs.get(parent ?? 0)?.place === 'around')
        : all.filter((run) => inTime(run) && !this.runs.has(run.parent ?? 0));
    // A harness probes its shell before the first call, in the same form as a call.
    const claimed = all.filter(({ place }) => place === 'claimed');
    const forms = new Set(claimed.map(({ form }) => form));
    const first = claimed.reduce((lowest, { id }) => Math.min(lowest, id), Number.POSITIVE_INFINITY);
    return tops
      .sort((one, other) => one.id - other.id)
      .map((run) => {
        const within = this.descendantsOf(run);
        const call = [run, ...within].findLast(
          ({ form, id }) => form !== undefined && forms.has(form) && id > first,
        );
        return {
          command: (call ?? run).shown,
          receipt: run.id,
          descendants: within.length,
          isCall: call !== undefined,
        };
      });
  }

  private descendantsOf(run: Run): Run[] {
    const found = [run];
    for (const { id } of found) for (const child of this.children.get(id) ?? []) found.push(child);
    return found.slice(1);
  }

  /** Marks the run, its ancestors and descendants as used, and returns notes on failures within it. */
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
    // SIGPIPE is no failure: it only means that a pipeline's reader had read enough.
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
