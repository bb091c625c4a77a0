/** What the readers of the file formats share. */
import type { Reading } from '../../../policy/catalogue.js';

/** An execution-bearing entry as the file has it, secrets included. */
export interface Item {
  path: string[];
  value: unknown;
  /** A canonical name, for formats in which one path has several spellings. */
  name?: string;
}

/** With no `value`, the item is taken out. */
export type Edit = Omit<Item, 'value'> & { value?: unknown };

export interface FileFormat {
  items(bytes: Buffer, reading: Reading): Item[];
  /** Leaves the rest of the file as it is written. */
  edit?(bytes: Buffer, edits: Edit[]): Buffer;
  /** Decodes an item's text for display, in formats whose items hold raw bytes. */
  show?(text: string): string;
}

export function isTable(value: unknown): value is Record<string, unknown> {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}
