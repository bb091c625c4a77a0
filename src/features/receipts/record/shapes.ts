/** Checks the types of what an export holds. Its signature shows who wrote it, and not that they meant well. */
import * as v from 'valibot';
import type { Items } from './format.js';

const [text, whole] = [v.string(), v.pipe(v.number(), v.safeInteger())];
const [texts, ids] = [v.array(text), v.array(whole)];
const place = v.optional(text);

const NEIGHBOURHOOD = v.object({
  ...{ id: whole, uid: whole, lineage: ids, tags: texts, first: whole, last: whole },
  profile: v.optional(
    v.object({
      ...{ id: whole, lineage: ids, pid: whole, uid: whole, exe: text, user: text, groups: texts },
      ...{ tag: text, tags: texts, source: text },
      places: v.object({ ownHome: place, workspace: place, gitDirectory: place }),
    }),
  ),
});

const COMMAND = v.object({
  ...{ id: whole, pid: whole, neighbourhood: whole, lineage: ids, tags: texts, argv: texts, unknown: texts },
  ...{ invoked: text, start: text, exit: v.nullable(whole) },
  ...v.entriesFromList(['exe', 'script', 'path', 'cwd', 'end', 'signal'], v.nullable(text)),
});

const CLOSING = v.object({
  ...{ hostname: text, machineId: v.nullable(text), time: text, selection: v.object({}) },
  layout: v.object({
    homes: texts,
    links: v.array(v.tuple([text, text])),
    ownFiles: v.object({ readable: texts, private: texts }),
  }),
  gaps: v.object({
    lostEvents: whole,
    lostActivity: whole,
    prunedUntil: v.optional(whole),
    lostUnassigned: v.optional(whole),
  }),
  commandGaps: v.object({ gaps: v.array(v.object({ gap: text, to: text })), problem: v.optional(text) }),
});

const isText = (value: unknown): boolean => typeof value === 'string';
const isWhole = Number.isSafeInteger;

const FILE_USES = v.array(v.tuple([text, text, whole, whole]));

/** Of all acts, only a list of files is ever shown. */
function isAct(act: { kind?: unknown; uses?: unknown } | null): boolean {
  return typeof act === 'object' && (act?.kind !== 'files' || v.is(FILE_USES, act.uses));
}

/** A schema would double the time that a row takes. */
function isRow(row: unknown): boolean {
  if (!Array.isArray(row)) return false;
  return (
    isText(row[0]) &&
    isText(row[1]) &&
    isText(row[2]) &&
    isText(row[3]) &&
    isWhole(row[5]) &&
    isWhole(row[6]) &&
    isAct(row[7]) &&
    isWhole(row[8]) &&
    isText(row[9] ?? '') &&
    isWhole(row[10]) &&
    isWhole(row[11] ?? 0) &&
    isText(row[12]) &&
    isText(row[13] ?? '') &&
    isWhole(row[14]) &&
    isText(row[15]) &&
    isText(row[16]) &&
    isWhole(row[17]) &&
    isText(row[18] ?? '')
  );
}

export const IS_ITEM: Record<keyof Items, (item: unknown) => boolean> = {
  neighbourhoods: (item) => v.is(NEIGHBOURHOOD, item),
  events: isRow,
  commands: (item) => v.is(COMMAND, item),
};

export function isClosing(closing: unknown): boolean {
  return v.is(CLOSING, closing);
}
