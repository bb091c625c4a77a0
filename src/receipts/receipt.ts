/** What is stored, signed and shown. docs/receipts.md describes each field. Fields may be added, never changed. */

export interface Denial {
  verdict: string;
  action: string;
  target: string;
  rule: string;
  count: number;
}

export interface Receipt {
  id: number;
  hostname: string;
  seenHostname: string | null;
  machineId: string | null;
  bootId: string | null;
  kernel: string;
  user: string;
  uid: number;
  euid: number;
  pid: number;
  parentPid: number;
  parent: number | null;
  replacedBy: number | null;
  argv: string[];
  argvSha256: string | null;
  invoked: string;
  exe: string | null;
  exeSha256: string | null;
  script: string | null;
  scriptSha256: string | null;
  cwd: string | null;
  logicalCwd: string | null;
  gitHead: string | null;
  gitDirty: boolean | null;
  path: string | null;
  envNames: string[];
  start: string;
  end: string | null;
  exit: number | null;
  signal: string | null;
  neighbourhood: number;
  lineage: number[];
  tags: string[];
  /** The uid of the neighbourhood's user. */
  owner: number;
  connections: string[];
  denials: Denial[];
  /** The fields that could not be had. They are null or, if lists, may lack items. */
  unknown: Field[];
}

export type Field = keyof Receipt;

export const GAP_CAUSES = {
  overflow: 'execs came faster than they could be recorded',
  'daemon-stopped': 'the daemon was stopped, and the kernel kept collecting',
  'daemon-died': 'the daemon died; the kernel kept collecting, but what the daemon had in hand is lost',
  'not-loaded': 'agentguard was off, or the machine was down',
  'not-stored': 'receipts could not be stored',
  'store-replaced': 'the earlier receipts were damaged, and are set aside',
  dropped: 'older receipts were dropped for age or room',
  'dropped-broken': 'receipts that were dropped for room had been changed or removed',
} as const;

/** A time for which receipts, or facts in them, may be missing. */
export interface Gap {
  gap: keyof typeof GAP_CAUSES;
  from: string | null;
  to: string;
  /** How many records of an exec or an exit are missing, where that is known. */
  lost: number | null;
}

export type Entry = Receipt | Gap;

export function isGap(entry: Entry): entry is Gap {
  return 'gap' in entry;
}

export function isRunning({ end, unknown }: Pick<Receipt, 'end' | 'unknown'>): boolean {
  return end === null && !unknown.includes('end');
}

export function isScript({ script, unknown }: Receipt): boolean {
  return script !== null || unknown.includes('script');
}

/** Whose receipts a caller sees. Gaps are for everyone. */
export interface Scope {
  uid?: number;
  within?: number;
  /** In ms. A neighbourhood's id can be that of an earlier one, which ended before this. */
  notBefore?: number;
}

export function isInScope(receipt: Receipt, { uid, within, notBefore }: Scope): boolean {
  return (
    (uid === undefined || receipt.owner === uid) &&
    (within === undefined || receipt.lineage.includes(within)) &&
    (notBefore === undefined || Date.parse(receipt.start) >= notBefore)
  );
}

export function setUnknown(receipt: Receipt, field: Field, isUnknown = true): void {
  const index = receipt.unknown.indexOf(field);
  if (isUnknown && index < 0) receipt.unknown.push(field);
  else if (!isUnknown && index >= 0) receipt.unknown.splice(index, 1);
}
