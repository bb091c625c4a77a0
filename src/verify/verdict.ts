/** What `verify` says of a claim, and the comparisons that both its forms make. */
import { signalNumber } from '../receipts/draft.js';
import { isRunning, type Receipt } from '../receipts/receipt.js';
import type { Directory, Ending } from '../transcripts/claim.js';

export interface Verdict {
  command: string;
  result: 'confirmed' | 'contradicted' | 'no-receipt';
  receipt: number | null;
  /** Why it is not confirmed. */
  reasons: string[];
  /** What a reader should know even so. */
  notes: string[];
  line?: number;
}

export type Facts = Pick<Receipt, 'hostname' | 'cwd' | 'logicalCwd' | 'end' | 'exit' | 'signal' | 'unknown'>;

export function describeEnd(receipt: Facts): string {
  if (receipt.signal !== null) return `was killed by ${receipt.signal}`;
  if (receipt.exit !== null) return `exited with ${receipt.exit}`;
  return isRunning(receipt) ? 'is still running' : 'has no recorded end';
}

/** A shell reports a death by signal as 128 and the signal's number. */
function endedAs({ exit, signal }: Facts, claimed: Ending): boolean {
  const number = signal === null ? undefined : signalNumber(signal);
  if (claimed.signal !== undefined) return number === claimed.signal;
  if (number === undefined) return exit === claimed.exit;
  return claimed.orAnySignal === true || claimed.exit === 128 + number;
}

/** A fact that is unknown confirms nothing. */
export function disagreements(
  receipt: Facts,
  { endings, directory, host }: { endings: Ending[]; directory?: Directory; host?: string },
): string[] {
  const reasons: string[] = [];
  const wrong = endings.find((ending) => !endedAs(receipt, ending));
  if (wrong) {
    const claimed = wrong.signal === undefined ? `exit code ${wrong.exit}` : `signal ${wrong.signal}`;
    reasons.push(`it ${describeEnd(receipt)}; the claim is ${claimed}`);
  }
  if (directory && ![receipt.cwd, receipt.logicalCwd].some((path) => path !== null && directory.holds(path)))
    reasons.push(
      `it ran in ${receipt.cwd ?? 'a directory with no name on the host'}; the claim is ${directory.shown}`,
    );
  if (host !== undefined && host.toLowerCase() !== receipt.hostname.toLowerCase())
    reasons.push(`it ran on ${receipt.hostname}; the claim is ${host}`);
  return reasons;
}

export const REDACTION_NOTE = 'what looks like a secret in it is not stored, and was not compared';
