/** What is known of one layer's file, and how a new version of the file changes that. */
import { createHash } from 'node:crypto';
import type { Bytes } from '../../base/bytes.js';
import { type Layer, layerKind } from '../../policy/layers.js';

/** An agent's edits that drop rules can pile up only this far before the file is no longer followed. */
export const MAX_EARLIER_VERSIONS = 4;

export interface LayerRecord extends Layer {
  home?: Bytes;
  /** The last version that loaded. It is empty if there is no file. */
  text: string;
  /** Versions whose rules stay in force until a person trusts `text`. */
  earlier: string[];
  /** The items of `allow` in `text`, and those of them that are in force. */
  written: string[];
  allowed: string[];
  /** The digest of the file as last seen, and whether anyone but its user may have changed it since `text`. */
  seen?: string;
  isTainted: boolean;
  /** When an agent last started under it, in ms. */
  used: number;
}

export function newRecord(layer: Layer, home: Bytes | undefined): LayerRecord {
  return {
    ...layer,
    home,
    text: '',
    earlier: [],
    written: [],
    allowed: [],
    isTainted: false,
    used: Date.now(),
  };
}

/** The versions that stay in force beside a new one. */
export function versionsToKeep({ text, earlier, isTainted }: LayerRecord): string[] {
  return isTainted ? [...new Set([...earlier, text])] : earlier;
}

/** Removing an item of `allow` needs no trust. Adding one does, unless the user edited their own layer. */
export function allowedAfter(record: LayerRecord, written: string[]): string[] {
  const isUsersEdit = layerKind(record) === 'user' && !record.isTainted;
  return written.filter(
    (item) => record.allowed.includes(item) || (isUsersEdit && !record.written.includes(item)),
  );
}

export function untrustedItems({ written, allowed }: LayerRecord): string[] {
  return written.filter((item) => !allowed.includes(item));
}

export function isWaiting(record: LayerRecord): boolean {
  return record.earlier.length > 0 || untrustedItems(record).length > 0;
}

export function digestOfWaiting({ text, earlier, allowed }: LayerRecord): string {
  return createHash('sha256')
    .update(JSON.stringify([text, earlier, allowed]))
    .digest('hex');
}
