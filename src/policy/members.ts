import type { AccessRule, Entry, EntryList, Member, PathEntry, Policy } from './model.js';

/** Whether being covered by an entry counts against an act or for it. It decides what `~` means. */
export type Polarity = 'forbids' | 'permits';

export function opposite(polarity: Polarity): Polarity {
  return polarity === 'forbids' ? 'permits' : 'forbids';
}

/** Every entry that the members mention, exceptions included. Lists in `visited` are passed over. */
export function entriesOf(members: Member[], visited = new Set<EntryList>()): Entry[] {
  const entries: Entry[] = [];
  const visit = (member: Member): void => {
    if (member.kind !== 'list') entries.push(member);
    else if (!visited.has(member)) {
      visited.add(member);
      member.include.forEach(visit);
      member.except.forEach(visit);
    }
  };
  members.forEach(visit);
  return entries;
}

export function pathEntriesOf({ rules }: Policy): PathEntry[] {
  const members = rules.flatMap((rule) => (rule.kind === 'access' ? [rule.object, ...rule.except] : []));
  return entriesOf(members).filter((entry) => entry.kind === 'path');
}

/** The members as they were written: a list by its name, an entry once however many it expanded to. */
export function writtenMembers(members: Member[]): string[] {
  const written = members.flatMap((member) => {
    if (member.kind !== 'list') return [member.text];
    if (member.lapse) return [];
    return member.name === undefined ? writtenMembers(member.include) : [member.name];
  });
  return [...new Set(written)];
}

/** Finds an entry that stands in a forbidding position, and remembers the answer for each list. */
export function forbiddingEntryFinder(wanted: (entry: Entry) => boolean) {
  const known = {
    forbids: new Map<Member, Entry | undefined>(),
    permits: new Map<Member, Entry | undefined>(),
  };
  const inList = (member: Member, polarity: Polarity): Entry | undefined => {
    if (member.kind !== 'list') return polarity === 'forbids' && wanted(member) ? member : undefined;
    if (!known[polarity].has(member)) {
      known[polarity].set(member, find(member.include, polarity) ?? find(member.except, opposite(polarity)));
    }
    return known[polarity].get(member);
  };
  const find = (members: Member[], polarity: Polarity): Entry | undefined => {
    for (const member of members) {
      const found = inList(member, polarity);
      if (found) return found;
    }
    return undefined;
  };
  return (rule: AccessRule) =>
    find([rule.object], rule.outside ? 'permits' : 'forbids') ?? find(rule.except, 'permits');
}
