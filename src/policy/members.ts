import type { Entry, EntryList, Member } from './model.js';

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

/** The members as they were written: a list by its name, an entry once however many it expanded to. */
export function writtenMembers(members: Member[]): string[] {
  const written = members.flatMap((member) => {
    if (member.kind !== 'list') return [member.text];
    return member.name === undefined ? writtenMembers(member.include) : [member.name];
  });
  return [...new Set(written)];
}
