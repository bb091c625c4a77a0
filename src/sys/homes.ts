import { readdirSync, readFileSync } from 'node:fs';
import type { Bytes } from '../base/bytes.js';
import { isWithin, realPath } from './real-path.js';

const FIRST_PERSON_UID = 1000;
const NOBODY_UID = 65534;
const NO_LOGIN_SHELL = /\/(nologin|false|true|sync|shutdown|halt)$/;

/** Returns the fields of each local account or group. Listing through NSS can be slow or incomplete. */
export function localEntries(database: 'passwd' | 'group'): Bytes[][] {
  return readFileSync(`/etc/${database}`, 'latin1')
    .split('\n')
    .map((line) => line.split(':'));
}

export function passwdPeople(): { uid: number; home: Bytes }[] {
  return localEntries('passwd').flatMap(([, , uid, , , home, shell = '']) => {
    const person = Number(uid) === 0 || (Number(uid) >= FIRST_PERSON_UID && Number(uid) !== NOBODY_UID);
    // Service accounts have homes such as /bin and /dev.
    return home?.startsWith('/') && (person || !NO_LOGIN_SHELL.test(shell))
      ? [{ uid: Number(uid), home }]
      : [];
  });
}

function slashHome(): Bytes[] {
  try {
    return readdirSync('/home', 'latin1').map((name) => `/home/${name}`);
  } catch {
    return [];
  }
}

/** Returns the homes as /etc/passwd and /home spell them. It touches none of them. */
export function writtenHomes(): Bytes[] {
  return [...new Set([...passwdPeople().map(({ home }) => home), ...slashHome()])].filter(
    (home) => home !== '/',
  );
}

/** Every home by its real name, sorted. `others` are those of users whom /etc/passwd may not list. */
export function findHomes(others: Bytes[] = []): Bytes[] {
  const homes = [...writtenHomes(), ...others].map(realPath);
  return [...new Set(homes)].filter((home) => home !== '/').sort();
}

/** Whether the path is a home, /home, or a directory above one of them. */
export function isHomeOrAbove(path: Bytes, homes: Bytes[]): boolean {
  return isWithin('/home', path) || homes.some((home) => isWithin(home, path));
}
