/** Whether a user other than its owner can write a file. */
import { spawnSync } from 'node:child_process';
import { constants, readFileSync, type Stats } from 'node:fs';

function table(name: string): string[][] {
  return readFileSync(`/etc/${name}`, 'latin1')
    .split('\n')
    .map((line) => line.split(':'));
}

/** Many systems give each user a group of their own, and a umask that lets it write. */
function isOwnersAlone({ uid, gid }: Stats): boolean {
  const users = table('passwd').filter(([, , , group]) => group === String(gid));
  const [name, , , members] = table('group').find(([, , id]) => id === String(gid)) ?? [];
  const [user, , id] = users[0] ?? [];
  return users.length === 1 && id === String(uid) && user === name && (members === '' || members === user);
}

/** With an access list, the group's bits stand for everyone on it. Node cannot read one, and ls marks it. */
function mayHaveAccessList(handle: number): boolean {
  const { stdout } = spawnSync('/bin/ls', ['-ldL', '/proc/self/fd/3'], {
    stdio: ['ignore', 'pipe', 'ignore', handle],
    env: {},
  });
  return !/^.{10}[ .]/.test(String(stdout));
}

export function exposureOf(handle: number, found: Stats): string | undefined {
  if (found.mode & constants.S_IWOTH) return 'can be written by every user; run chmod go-w on it';
  if (found.mode & constants.S_IWGRP && (!isOwnersAlone(found) || mayHaveAccessList(handle)))
    return 'can be written by other users, through its group or access list; run chmod g-w on it';
  return undefined;
}
