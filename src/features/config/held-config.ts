/** The config that waits for a person, as changes that `allow` can trust. */
import { toJson } from '../../base/json-text.js';
import type { Needs } from '../../core/core.js';
import type { HeldChange, Holder } from '../../core/held-changes.js';
import { digestOfEntries, type Entry, keyOf } from './entry.js';
import { trusting } from './requests/trusting.js';
import { digestOfWaiting } from './review/kept.js';
import { waitingIn } from './review/waiting.js';
import type { ConfigStore } from './service.js';
import type { WatchedFile } from './watched-file.js';

/** Values are never shortened, since the part cut off could be the command. */
function linesOf(entries: (Entry & { removes?: boolean })[]): string[] {
  const lines = entries.map(
    (each) => `${each.removes ? 'remove ' : ''}${keyOf(each)} = ${toJson([each.value]).slice(1, -1)}`,
  );
  const isUnseen = entries.some((each) => !each.exact || keyOf(each) === 'whole file');
  return isUnseen ? [...lines, 'Not all of it is shown. Read the file itself too.'] : lines;
}

export function heldConfig(core: Needs<'faults'>, store: ConfigStore): Holder {
  const { trust } = trusting(core, store);

  function heldIn(file: WatchedFile): HeldChange[] {
    const { path, role, look, review, deniedTo } = file;
    if (!role.isConfig || look?.owner === undefined || look.problem) return [];
    const waiting = waitingIn(file);
    const isRefused = deniedTo !== 0 && role.needsTrust && look.entries.length > 0 && !look.exposure;
    if (waiting.length === 0 && (!isRefused || store.keeper.loadabilityOf(file).trusted)) return [];

    const isChange = waiting.length > 0;
    const digest = isChange ? digestOfWaiting(waiting) : digestOfEntries(look.entries);
    const shown = [{ path, digest }];
    const body = { files: isChange ? [] : shown, waiting: isChange ? shown : [], uid: look.owner };
    const writer = waiting.flatMap(({ writers }) => writers).find((each) => each?.neighbourhood);
    return [
      {
        path,
        uid: look.owner,
        digest,
        lines: linesOf(isChange ? waiting : look.entries),
        rule: isChange ? "an agent's change to config waits for review" : "a project's config needs trust",
        neighbourhood: isChange ? writer?.neighbourhood : deniedTo,
        exe: writer?.exe,
        accept: async (caller) => void (await trust({ caller, isAdministrator: caller.uid === 0, body })),
        discard: () => isChange && review.discardKept(),
      },
    ];
  }

  return { held: () => store.keeper.all().flatMap(heldIn) };
}
