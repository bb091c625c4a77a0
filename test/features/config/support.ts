import { entriesIn } from '../../../src/features/config/entries.js';
import { type Entry, keyOf } from '../../../src/features/config/entry.js';
import { Places, type Role } from '../../../src/features/config/places.js';
import { catalogue, secretFiles } from '../../../src/policy/catalogue.js';

export const places = new Places([...catalogue(), ...secretFiles()], () => ['/home/dev']);

/** `~/` is a home, and any other relative path lies in a project. */
export function roleOf(name: string): Role {
  const role = places.roleOf(name.startsWith('~') ? `/home/dev${name.slice(1)}` : `/home/dev/app/${name}`);
  if (!role) throw new Error(`${name} is not in the catalogue`);
  return role;
}

export function entriesOf(name: string, contents: string | Buffer): Entry[] {
  return entriesIn(Buffer.from(contents), roleOf(name).readings);
}

export function shown(name: string, contents: string | Buffer): Record<string, unknown> {
  return Object.fromEntries(entriesOf(name, contents).map((entry) => [keyOf(entry), entry.value]));
}
