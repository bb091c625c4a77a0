import { closeSync, mkdirSync, openSync } from 'node:fs';
import { setTimeout } from 'node:timers/promises';
import { addon } from '../sys/addon.js';
import { DAEMON_LOCK, RUN_DIRECTORY } from '../sys/locations.js';

/** Takes the lock on loading and unloading. Returns a function to release it, or undefined on `giveUp`. */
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
