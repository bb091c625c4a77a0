/** A receipt as the kernel's record of the exec leaves it. */
import { constants } from 'node:os';
import type { ExecRecord } from '../kernel/receipt-ring.js';
import { fromBytes } from '../policy/bytes.js';
import type { Bytes } from '../policy/model.js';
import type { Machine } from './machine.js';
import type { Field, Receipt } from './receipt.js';
import { type Environment, readArguments } from './strings.js';

/** What the daemon knows of an exec's neighbourhood. */
export interface Origin {
  lineage: number[];
  tags: string[];
  owner: number;
  /** The owner's, the primary one first. */
  groups: string[];
}

export interface Circumstances {
  /** What to add to a serial to get a receipt's id. */
  base: number;
  machine: Machine;
  origin: Origin;
  user: string;
  environment: Environment;
}

/** Of a directory that the host mounts in several places, the name that the process used. */
export function directoryOf({ cwd }: ExecRecord, { pwd }: Environment): Bytes | undefined {
  return pwd !== undefined && cwd.includes(pwd) ? pwd : cwd[0];
}

/** What the observer has yet to find is unknown until it does. */
export function draftReceipt(
  record: ExecRecord,
  { base, machine, origin, user, environment }: Circumstances,
): Receipt {
  const strings =
    record.arguments === undefined ? undefined : readArguments(record.arguments, environment.secrets);
  const seenHostname = fromBytes(record.hostname);
  const hostname = record.utsNamespace === machine.utsNamespace ? seenHostname : machine.hostname();
  const [exe] = record.exe;
  const cwd = directoryOf(record, environment);

  const unknown: Field[] = ['exeSha256', 'gitHead', 'gitDirty'];
  if (machine.machineId === null) unknown.push('machineId');
  if (machine.bootId === null) unknown.push('bootId');
  if (!strings?.isWhole) unknown.push('argv');
  if (!strings) unknown.push('argvSha256');
  if (exe === undefined) unknown.push('exe');
  if (record.scriptIdentity) unknown.push('script', 'scriptSha256');
  if (cwd === undefined) unknown.push('cwd');
  if (record.environment === undefined || (environment.pwd ?? cwd) !== cwd) unknown.push('logicalCwd');
  if (environment.path === undefined) unknown.push('path');
  if (!environment.hasAllNames) unknown.push('envNames');

  return {
    id: base + record.serial,
    hostname,
    seenHostname: seenHostname === hostname ? null : seenHostname,
    machineId: machine.machineId,
    bootId: machine.bootId,
    kernel: machine.kernel,
    user,
    uid: record.uid,
    euid: record.euid,
    pid: record.pid,
    parentPid: record.parentPid,
    parent: record.previous === undefined ? null : base + record.previous,
    replacedBy: null,
    argv: strings?.argv ?? [],
    argvSha256: strings?.sha256 ?? null,
    invoked: fromBytes(record.invoked),
    exe: exe === undefined ? null : fromBytes(exe),
    exeSha256: null,
    script: null,
    scriptSha256: null,
    cwd: cwd === undefined ? null : fromBytes(cwd),
    logicalCwd: null,
    gitHead: null,
    gitDirty: null,
    path: environment.path ?? null,
    envNames: environment.names,
    start: new Date(record.time).toISOString(),
    end: null,
    exit: null,
    signal: null,
    neighbourhood: record.neighbourhood,
    lineage: origin.lineage,
    tags: origin.tags,
    owner: origin.owner,
    connections: [],
    denials: [],
    unknown,
  };
}

/** From a status as wait(2) gives it. */
export function endingOf(status: number): Pick<Receipt, 'exit' | 'signal'> {
  const number = status & 0x7f;
  if (number === 0) return { exit: (status >> 8) & 0xff, signal: null };
  const [name] = Object.entries(constants.signals).find(([, value]) => value === number) ?? [];
  return { exit: null, signal: name ?? `SIG${number}` };
}

export function signalNumber(name: string): number {
  return (constants.signals as Record<string, number>)[name] ?? Number(name.slice('SIG'.length));
}
