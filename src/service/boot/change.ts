/** Plans, makes and takes back the change that turns the BPF LSM on. */
import { existsSync, mkdirSync, readFileSync, rmSync, statSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { type Bytes, fromBytes, toBytes } from '../../base/bytes.js';
import { BOOT_CHANGE } from '../../sys/locations.js';
import { prepareFile, syncDirectory } from '../../sys/stored.js';
import type { BootLoader, Command, System } from './loaders.js';
import { removeParameter } from './parameter-text.js';

/** A missing text is a missing file. */
export interface Edit {
  path: string;
  before?: Bytes;
  after?: Bytes;
}

export interface Change {
  edits: Edit[];
  commands: Command[];
}

/** What is stored of a fix, for its undoing. */
export interface Fix extends Change {
  parameter: string;
  /** The `lsm=` that the kernel was booted with, if any. */
  earlier?: string;
}

function readText({ root }: System, path: string): Bytes | undefined {
  return existsSync(join(root, path)) ? readFileSync(join(root, path), 'latin1') : undefined;
}

/** Whole or not at all, since a torn file could keep the machine from booting. */
function writeText({ root }: System, path: string, text: Bytes | undefined): void {
  const file = join(root, path);
  mkdirSync(dirname(file), { recursive: true });
  const mode = statSync(file, { throwIfNoEntry: false })?.mode ?? 0o644;
  if (text === undefined) rmSync(file, { force: true });
  else prepareFile(file, Buffer.from(text, 'latin1'), mode)();
  syncDirectory(dirname(file));
}

export function storedFix(system: System): Fix | undefined {
  const text = readText(system, BOOT_CHANGE);
  return text === undefined ? undefined : JSON.parse(fromBytes(text));
}

export function planFix(system: System, loader: BootLoader, parameter: string, earlier?: string): Fix {
  const edits = Object.entries(loader.files).map(([path, add]) => {
    const before = readText(system, path);
    return { path, before, after: add(before ?? '', parameter) };
  });
  return { parameter, earlier, edits, commands: loader.adding(parameter) };
}

/** A file that has changed since, or is new, loses only the parameter. */
export function planUndo(system: System, loader: BootLoader, fix: Fix): Change {
  const edits = Object.keys(loader.files).flatMap((path) => {
    const before = readText(system, path);
    if (before === undefined) return [];
    const made = fix.edits.find((edit) => edit.path === path && edit.after === before);
    const after = made ? made.before : removeParameter(before, fix.parameter);
    return after === before ? [] : { path, before, after };
  });
  return { edits, commands: loader.removing(fix.parameter, fix.earlier) };
}

/** If a step fails, the files are put back. */
async function carryOut(system: System, { edits, commands }: Change): Promise<void> {
  const made: Edit[] = [];
  try {
    for (const edit of edits) {
      writeText(system, edit.path, edit.after);
      made.push(edit);
    }
    for (const command of commands) await system.run(command);
  } catch (error) {
    for (const { path, before } of made) writeText(system, path, before);
    throw error;
  }
}

/** The record comes first, so that a fix which a crash cut short can be undone. */
export async function makeFix(system: System, fix: Fix): Promise<void> {
  writeText(system, BOOT_CHANGE, toBytes(JSON.stringify(fix)));
  try {
    await carryOut(system, fix);
  } catch (error) {
    writeText(system, BOOT_CHANGE, undefined);
    throw error;
  }
}

export async function undoFix(system: System, change: Change): Promise<void> {
  await carryOut(system, change);
  writeText(system, BOOT_CHANGE, undefined);
}
