/** Reads receipts from the daemon, or from an export, which needs no daemon, root or addon. */
import { createPublicKey, type KeyObject } from 'node:crypto';
import { existsSync, readFileSync } from 'node:fs';
import { ask } from '../../daemon/client.js';
import { BrokenChain } from '../../features/receipts/chain/chain.js';
import { readExport } from '../../features/receipts/export-file.js';
import { type Entry, GAP_CAUSES, type Gap, isGap, type Receipt } from '../../features/receipts/receipt.js';
import { BadInput } from '../../sys/json-lines.js';
import { RECEIPTS_PUBLIC_KEY } from '../../sys/locations.js';
import { CommandError, EXIT } from '../exit.js';
import { countOf } from '../output.js';

export interface SourceOptions {
  from?: string;
  key?: string[];
}

export function usageError(message: string): CommandError {
  return new CommandError(message, EXIT.usage);
}

/** Runs `work`, and turns an unreadable, malformed or tampered file into the right exit code. */
export async function reading<Value>(file: string, work: () => Promise<Value>): Promise<Value> {
  try {
    return await work();
  } catch (error) {
    if (error instanceof BadInput) throw usageError(error.message);
    if (error instanceof BrokenChain) throw new CommandError(error.message, EXIT.no);
    const { syscall, message } = error as NodeJS.ErrnoException;
    throw syscall === 'open' || syscall === 'read' ? usageError(`cannot read ${file}: ${message}`) : error;
  }
}

function publicKeyIn(file: string): KeyObject {
  let key: KeyObject;
  try {
    key = createPublicKey(readFileSync(file, 'utf8').trim());
  } catch (error) {
    const { syscall, message } = error as NodeJS.ErrnoException;
    throw usageError(syscall ? `cannot read ${file}: ${message}` : `${file} is not a public key in PEM`);
  }
  if (key.asymmetricKeyType !== 'ed25519') throw usageError(`${file} is not an Ed25519 key`);
  return key;
}

/** Returns the --key keys, or this host's. A key taken from the export itself would prove nothing. */
export function trustedKeys({ key: files }: SourceOptions): KeyObject[] {
  if (files) return files.map(publicKeyIn);
  if (existsSync(RECEIPTS_PUBLIC_KEY)) return [publicKeyIn(RECEIPTS_PUBLIC_KEY)];
  throw usageError(
    `give the public key with --key; the host that made the export has it in ${RECEIPTS_PUBLIC_KEY}`,
  );
}

/** With `proven`, this host's chain is verified first. An export is always verified. */
export async function eachEntry(
  options: SourceOptions,
  { since, id, proven = false }: { since?: string; id?: number; proven?: boolean },
  visit: (entry: Entry) => void,
): Promise<void> {
  const { from } = options;
  if (from === undefined) {
    const problem = proven && (await ask('checkReceipts', { since })).problem;
    if (problem) throw new CommandError(`the chain of receipts is broken: ${problem}`, EXIT.no);
    await ask('receipts', { since, id }, visit);
    return;
  }
  const isWanted = (entry: Entry): boolean => {
    const end = isGap(entry) ? entry.to : entry.end;
    return (
      (since === undefined || end === null || end >= since) &&
      (id === undefined || (!isGap(entry) && entry.id === id))
    );
  };
  const keys = trustedKeys(options);
  await reading(from, () => readExport(from, keys, (entry) => isWanted(entry) && visit(entry)));
}

/** `name` is `ID` or `EXPORT:ID`. */
export async function findReceipt(name: string, options: SourceOptions): Promise<Receipt> {
  const [, from = options.from, id] = /^(?:(.+):)?(\d{1,15})$/s.exec(name.trim()) ?? [];
  if (id === undefined) throw usageError(`a receipt is named by its id, or by EXPORT:ID, not "${name}"`);
  let found: Receipt | undefined;
  await eachEntry({ ...options, from }, { id: Number(id) }, (entry) => {
    found = entry as Receipt;
  });
  if (found) return found;
  throw usageError(
    from === undefined ? `there is no receipt ${id} that you may see` : `${from} has no receipt ${id}`,
  );
}

export function describeGap({ gap, from, to, lost, neighbourhood }: Gap): string {
  const whose = neighbourhood === undefined ? '' : ` in neighbourhood ${neighbourhood}`;
  const count = lost === null ? '' : `; ${countOf(lost, 'record')} lost`;
  return `gap ${from === null ? 'until' : `from ${from} to`} ${to}: ${GAP_CAUSES[gap] ?? gap}${whose}${count}`;
}
