/** Whether a user other than its owner can write a file. */
import { constants, type Stats } from 'node:fs';
import { attempt } from '../../../base/attempt.js';
import { isPrivateGroup } from '../../../sys/accounts.js';
import { addon } from '../../../sys/addon.js';
import { pathOf } from './handles.js';

/** The three entries of an NFSv4 list that only repeat the mode, each after its length. */
const MODE_PRINCIPALS = ['\x06OWNER@', '\x06GROUP@', '\x09EVERYONE@'];

/** With an ACL, the group bits cover everyone on it. Reads by path, as fgetxattr refuses O_PATH. */
function hasAccessList(handle: number): boolean {
  if (addon().readAttribute(pathOf(handle), 'system.posix_acl_access')) return true;
  const nfs = addon().readAttribute(pathOf(handle), 'system.nfs4_acl');
  if (!nfs) return false;
  const counts = MODE_PRINCIPALS.map((name) => nfs.toString('latin1').split(`\0\0\0${name}`).length - 1);
  return counts.reduce((sum, count) => sum + count) !== nfs.readUInt32BE(0);
}

export function exposureOf(handle: number, found: Stats): string | undefined {
  if (found.mode & constants.S_IWOTH) return 'can be written by every user; run chmod go-w on it';
  if (
    found.mode & constants.S_IWGRP &&
    (!isPrivateGroup(found) || (attempt(() => hasAccessList(handle)) ?? true))
  )
    return 'can be written by other users, through its group or access list; run chmod g-w on it';
  return undefined;
}
