/** The machine's users. */
import { readFileSync, statSync } from 'node:fs';
import { addon, type User } from '../kernel/addon.js';
import { fitsPrefix } from '../kernel/encoding.js';
import { toBytes } from '../policy/bytes.js';
import type { Bytes } from '../policy/model.js';
import { attempt } from './attempt.js';
import { passwdPeople } from './homes.js';
import { rawPath, realPath } from './real-path.js';

export interface Account {
  uid: number;
  user: string;
  groups: string[];
  home?: Bytes;
}

export function accountOf(uid: number): Account {
  return describeAccount(uid, addon().lookUpUser(uid));
}

function describeAccount(uid: number, user: User | undefined): Account {
  const home = user?.home.startsWith('/') ? realPath(toBytes(user.home)) : '/';
  return {
    uid,
    user: user?.name ?? String(uid),
    groups: user?.groups ?? [],
    home: home !== '/' && fitsPrefix(home) ? home : undefined,
  };
}

export function hasAccount(uid: number): boolean {
  return addon().lookUpUser(uid) !== undefined;
}

/**
 * A directory service that is down knows no user, and NSS does not tell that from a user with no account.
 * The process's $HOME then counts, if the user owns it.
 */
export function accountOfProcess({ pid, uid }: { pid: number; uid: number }): Account {
  const user = addon().lookUpUser(uid);
  const account = describeAccount(uid, user);
  if (user) return account;
  const variables = attempt(() => readFileSync(`/proc/${pid}/environ`, 'latin1'))?.split('\0');
  const written = variables?.find((variable) => variable.startsWith('HOME=/'))?.slice('HOME='.length);
  const home = written && fitsPrefix(written) ? realPath(written) : '/';
  return home !== '/' && fitsPrefix(home) && ownerOf(home).includes(uid) ? { ...account, home } : account;
}

/** By name or by number. */
export function uidOf(user: string): number | undefined {
  return addon().lookUpUserId(user) ?? (/^\d{1,9}$/.test(user) ? Number(user) : undefined);
}

function ownerOf(home: Bytes): number[] {
  try {
    return [statSync(rawPath(home)).uid];
  } catch {
    return [];
  }
}

/** A directory service lists no users, but they own their homes. */
export function findAccounts(homes: Bytes[]): Account[] {
  return [...new Set([...passwdPeople().map(({ uid }) => uid), ...homes.flatMap(ownerOf)])].map(accountOf);
}
