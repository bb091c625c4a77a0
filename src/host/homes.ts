import { readdirSync, readFileSync } from 'node:fs';
import type { Bytes } from '../policy/model.js';
import { isWithin, realPath } from './real-path.js';

const FIRST_PERSON_UID = 1000;
const NOBODY_UID = 65534;
const NO_LOGIN_SHELL = /\/(nologin|false|true|sync|shutdown|halt)$/;

export function passwdPeople(): { uid: number; home: Bytes }[] {
  return readFileSync('/etc/passwd', 'latin1')
    .split('\n')
    .flatMap((line) => {
      const [, , uid, , , home, shell = ''] = line.split(':');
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

/** Every home by its real name, sorted. `others` are those of users whom /etc/passwd may not list. */
export function findHomes(others: Bytes[] = []): Bytes[] {
  const homes = [...passwdPeople().map(({ home }) => home), ...slashHome(), ...others].map(realPath);
  return [...new Set(homes)].filter((home) => home !== '/').sort();
}

/** True for `/` too. */
export function isHomeOrAbove(path: Bytes, homes: Bytes[]): boolean {
  return isWithin('/home', path) || homes.some((home) => isWithin(home, path));
}
