/** Drafts a receipt from the kernel's record of an exec. */
import { constants } from 'node:os';
import { type Bytes, fromBytes } from '../../base/bytes.js';
import type { Machine } from './machine.js';
import type { Field, Receipt } from './receipt.js';
import type { ExecContext, ExecRecord } from './ring.js';
import type { Start } from './steering.js';
import { type Environment, readArguments } from './strings.js';

/** What the daemon knows of an exec's neighbourhood. */
export interface Origin {
  /** The process that started the neighbourhood. */
  pid?: number;
  lineage: number[];
  tags: string[];
  owner: number;
  /** The owner's groups, the primary one first. */
  groups: string[];
  /** The programs of this batch that the policy keeps the neighbourhood from writing. */
  protectedPrograms?: Set<Bytes>;
  workspace?: Bytes;
}

export interface Circumstances {
  /** What to add to a serial to get a receipt's id. */
  base: number;
  machine: Machine;
  origin: Origin;
  user: string;
  environment: Environment;
  start: Start | undefined;
}

/** Returns the working directory. If the host mounts it in several places, prefers the name in PWD. */
export function directoryOf({ cwd }: ExecContext, { pwd }: Environment): Bytes | undefined {
  return pwd !== undefined && cwd.includes(pwd) ? pwd : cwd[0];
}

/** Returns the path that was given to execve, made absolute but not tidied: a `..` may follow a link. */
export function invokedPath({ invoked }: ExecContext, cwd: Bytes | undefined): Bytes | undefined {
  return invoked.startsWith('/') ? invoked : cwd && `${cwd}/${invoked}`;
}

let lastSecond = { number: Number.NaN, text: '' };

/** `toISOString` is a good part of a receipt's cost, and most times are in the same second as the last. */
export function isoTime(ms: number): string {
  const number = Math.floor(ms / 1000);
  if (number !== lastSecond.number)
    lastSecond = { number, text: new Date(1000 * number).toISOString().slice(0, -'000Z'.length) };
  return `${lastSecond.text}${String(Math.floor(ms) - 1000 * number).padStart(3, '0')}Z`;
}

/** The fields that the observer fills in later start out listed in `unknown`. */
export function draftReceipt(
  record: ExecRecord,
  { base, machine, origin, user, environment, start }: Circumstances,
): Receipt {
  const { context } = record;
  const { secrets, steering } = environment;
  const strings =
    record.arguments === undefined || !secrets ? undefined : readArguments(record.arguments, secrets);
  const steeringNames: string[] = [];
  for (const [name, hash] of steering)
    if (start?.steering.get(name) !== hash) steeringNames.push(fromBytes(name));
  const seenHostname = fromBytes(context.hostname);
  const hostname = context.utsNamespace === machine.utsNamespace ? seenHostname : machine.hostname();
  const [exe] = context.exe;
  const cwd = directoryOf(context, environment);

  const unknown: Field[] = ['exeSha256', 'provenance', 'gitTop', 'gitHead', 'gitDirty', 'gitTree'];
  if (machine.machineId === null) unknown.push('machineId');
  if (machine.bootId === null) unknown.push('bootId');
  if (!strings?.isWhole) unknown.push('argv');
  if (!strings) unknown.push('argvSha256');
  if (exe === undefined) unknown.push('exe');
  if (context.scriptIdentity) unknown.push('script', 'scriptSha256');
  if (cwd === undefined) unknown.push('cwd');
  if (context.environment === undefined || (environment.pwd ?? cwd) !== cwd) unknown.push('logicalCwd');
  if (environment.path === undefined) unknown.push('path');
  if (!environment.hasAllNames) unknown.push('envNames');
  if (!environment.hasAllNames || (!start && steeringNames.length > 0)) unknown.push('steeringNames');

  return {
    id: base + record.serial,
    hostname,
    seenHostname: seenHostname === hostname ? null : seenHostname,
    machineId: machine.machineId,
    bootId: machine.bootId,
    kernel: machine.kernel,
    user,
    uid: context.uid,
    euid: context.euid,
    pid: record.pid,
    parentPid: record.parentPid,
    parent: record.previous === undefined ? null : base + record.previous,
    replacedBy: null,
    argv: strings?.argv ?? [],
    argvSha256: strings?.sha256 ?? null,
    invoked: fromBytes(context.invoked),
    exe: exe === undefined ? null : fromBytes(exe),
    exeSha256: null,
    script: null,
    scriptSha256: null,
    provenance: null,
    cwd: cwd === undefined ? null : fromBytes(cwd),
    logicalCwd: null,
    gitTop: null,
    gitHead: null,
    gitDirty: null,
    gitTree: null,
    path: environment.path ?? null,
    envNames: environment.names,
    steeringNames,
    start: isoTime(record.time),
    end: null,
    exit: null,
    signal: null,
    neighbourhood: context.neighbourhood,
    lineage: origin.lineage,
    tags: origin.tags,
    owner: origin.owner,
    workspace: origin.workspace === undefined ? null : fromBytes(origin.workspace),
    connections: [],
    denials: [],
    unknown,
  };
}

/** Decodes a wait(2) status. */
export function endingOf(status: number): Pick<Receipt, 'exit' | 'signal'> {
  const number = status & 0x7f;
  if (number === 0) return { exit: (status >> 8) & 0xff, signal: null };
  const [name] = Object.entries(constants.signals).find(([, value]) => value === number) ?? [];
  return { exit: null, signal: name ?? `SIG${number}` };
}

export function signalNumber(name: string): number {
  return (constants.signals as Record<string, number>)[name] ?? Number(name.slice('SIG'.length));
}
