/** The machine's users. */
import { statSync } from 'node:fs';
import { attempt } from '../base/attempt.js';
import { type Bytes, fromBytes, toBytes } from '../base/bytes.js';
import { addon, type User } from './addon.js';
import { localEntries, passwdPeople } from './homes.js';
import { environmentOf } from './process.js';
import { fitsPrefix, rawPath, realPath } from './real-path.js';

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
 * When a directory service is down, NSS reports its users as having no account. The process's $HOME then
 * counts as the home, if the user owns it.
 */
export function accountOfProcess({ pid, uid }: { pid: number; uid: number }): Account {
  const user = addon().lookUpUser(uid);
  const account = describeAccount(uid, user);
  if (user) return account;
  const written = environmentOf(pid).get('HOME');
  const home = written?.startsWith('/') && fitsPrefix(written) ? realPath(written) : '/';
  return home !== '/' && fitsPrefix(home) && ownerOf(home).includes(uid) ? { ...account, home } : account;
}

/** Returns the home as the account spells it. Without the addon, only local accounts are known. */
export function homeOf(uid: number): string | undefined {
  const local = passwdPeople().find((each) => each.uid === uid);
  return attempt(() => addon().lookUpUser(uid)?.home) ?? (local && fromBytes(local.home));
}

/** Many systems give each user a group of their own, and a umask that lets it write. */
export function isPrivateGroup({ uid, gid }: { uid: number; gid: number }): boolean {
  const users = localEntries('passwd').filter(([, , , group]) => group === String(gid));
  const [name, , , members] = localEntries('group').find(([, , id]) => id === String(gid)) ?? [];
  const [user, , id] = users[0] ?? [];
  return users.length === 1 && id === String(uid) && user === name && (members === '' || members === user);
}

/** Looks up a user by name or by number. */
export function uidOf(user: string): number | undefined {
  return addon().lookUpUserId(user) ?? (/^\d{1,9}$/.test(user) ? Number(user) : undefined);
}

export function ownerOf(home: Bytes): number[] {
  return attempt(() => [statSync(rawPath(home)).uid]) ?? [];
}
