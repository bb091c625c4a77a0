/** What the readers of the file formats share. */
import type { Reading } from '../../policy/catalogue.js';

/** An execution-bearing entry as the file has it, secrets included. */
export interface Item {
  path: string[];
  value: unknown;
  /** The same for every spelling of the path. Without it, the path has only one. */
  name?: string;
}

/** With no `value`, the item is taken out. */
export type Edit = Omit<Item, 'value'> & { value?: unknown };

export interface FileFormat {
  items(bytes: Buffer, reading: Reading): Item[];
  /** Leaves the rest of the file as it is written. */
  edit?(bytes: Buffer, edits: Edit[]): Buffer;
  /** An item's text for a person, where the format holds bytes. */
  show?(text: string): string;
}

/** The message follows the file's name, and never quotes the file, which may hold secrets. */
export class Unreadable extends Error {}

export function lineAt(text: string, offset: number): number {
  return text.slice(0, offset).split('\n').length;
}

export function isTable(value: unknown): value is Record<string, unknown> {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}
