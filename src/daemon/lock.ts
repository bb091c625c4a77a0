import { closeSync, mkdirSync, openSync } from 'node:fs';
import { setTimeout } from 'node:timers/promises';
import { DAEMON_LOCK, RUN_DIRECTORY } from '../host/locations.js';
import { addon } from '../kernel/addon.js';

/** One process at a time loads or unloads the programs. Gives a way to let go, or undefined if `giveUp` said so. */
export async function takeLock(giveUp: () => boolean | Promise<boolean>): Promise<(() => void) | undefined> {
  mkdirSync(RUN_DIRECTORY, { recursive: true, mode: 0o755 });
  const lock = openSync(DAEMON_LOCK, 'a', 0o600);
  while (!addon().tryLock(lock)) {
    if (await giveUp()) {
      closeSync(lock);
      return undefined;
    }
    await setTimeout(50);
  }
  return () => closeSync(lock);
}
