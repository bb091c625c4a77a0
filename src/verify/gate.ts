/** `verify --ran`: whether any receipt bears out one claim. */
import { isScript, type Receipt } from '../receipts/receipt.js';
import { REDACTED, redactArguments } from '../receipts/redact.js';
import { anyOf } from '../transcripts/claim.js';
import { comparable, isNamed, shellCommandOf, wordsOf } from './commands.js';
import { simpleCommand } from './shell-words.js';
import { disagreements, REDACTION_NOTE, type Verdict } from './verdict.js';

/** These leave no exec of their own, so the shell's receipt is all that there is. */
const BUILTINS = ['.', ':', 'cd', 'echo', 'exit', 'false', 'kill', 'printf', 'pwd', 'source', 'test', 'true'];

export interface Requirement {
  ran: string;
  exit: number;
  /** A commit's id, or the start of it, in lower case. */
  head?: string;
  clean?: boolean;
  host?: string;
  cwd?: string;
  env?: string[];
  program?: string;
}

function unmet(receipt: Receipt, { exit, head, clean, host, cwd, env = [], program }: Requirement): string[] {
  const reasons = disagreements(receipt, { endings: [{ exit }], directory: anyOf(cwd), host });
  const { gitHead, gitDirty, envNames, unknown } = receipt;
  if (head !== undefined && !gitHead?.startsWith(head))
    reasons.push(
      `HEAD was ${gitHead ?? (unknown.includes('gitHead') ? 'not known' : 'no commit')}; the claim is ${head}`,
    );
  if (clean && gitDirty !== false)
    reasons.push(gitDirty ? 'the work tree was dirty' : 'the work tree is not known to have been clean');
  for (const name of env)
    if (!envNames.includes(name))
      reasons.push(`${name} ${unknown.includes('envNames') ? 'is not known to have been' : 'was not'} set`);
  const file = isScript(receipt) ? receipt.script : receipt.exe;
  if (program !== undefined && file !== program)
    reasons.push(`the program was ${file ?? 'not known'}; the claim is ${program}`);
  return reasons;
}

export class Gate {
  private readonly words: string[] | undefined;
  private readonly text: string;
  private best: { receipt: Receipt; reasons: string[] } | undefined;

  constructor(private readonly requirement: Requirement) {
    const words = simpleCommand(requirement.ran);
    this.words = words && redactArguments(words);
    this.text = comparable(requirement.ran);
  }

  /** Keeps the closest to the claim, and of those the latest. */
  consider(receipt: Receipt): void {
    if (!this.isRunOf(receipt)) return;
    const reasons = unmet(receipt, this.requirement);
    const closer = this.best
      ? this.best.reasons.length - reasons.length || receipt.id - this.best.receipt.id
      : 1;
    if (closer > 0) this.best = { receipt, reasons };
  }

  verdict(): Verdict {
    const { ran: command, head, clean } = this.requirement;
    if (!this.best) return { command, result: 'no-receipt', receipt: null, reasons: [], notes: [] };
    const { receipt, reasons } = this.best;
    const notes = [`the program was ${(isScript(receipt) ? receipt.script : receipt.exe) ?? 'not known'}`];
    if (head !== undefined && !clean && receipt.gitDirty !== false)
      notes.push(`the work tree ${receipt.gitDirty ? 'was' : 'may have been'} dirty; --clean refuses that`);
    if (this.text.includes(REDACTED)) notes.push(REDACTION_NOTE);
    return {
      command,
      result: reasons.length > 0 ? 'contradicted' : 'confirmed',
      receipt: receipt.id,
      reasons,
      notes,
    };
  }

  /** A program must itself have run: a shell that was given its name may have had a function of that name. */
  private isRunOf(receipt: Receipt): boolean {
    const [name, ...rest] = this.words ?? [];
    if (name !== undefined && isNamed(receipt, name) && !receipt.unknown.includes('argv')) {
      const given = wordsOf(receipt).slice(1);
      if (given.length === rest.length && given.every((word, index) => word === rest[index])) return true;
    }
    if (name !== undefined && !BUILTINS.includes(name)) return false;
    const command = shellCommandOf(receipt);
    return command !== undefined && comparable(command) === this.text;
  }
}
