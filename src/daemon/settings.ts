/** Hands the administrator's settings to the services that follow them, at the start and whenever they change. */
import { LAST_GOOD_SETTINGS, SETTINGS } from '../host/locations.js';
import { readRootsFile } from '../settings/files.js';
import type { Settings } from '../settings/settings.js';
import { SettingsWatcher } from '../settings/watcher.js';
import type { Core, Service } from './daemon.js';

interface Follower {
  configure(settings: Settings): Promise<void> | void;
}

/** Never rejects: no setting is worth the policy's not being loaded. */
export async function startSettings(
  { faults, log }: Pick<Core, 'faults' | 'log'>,
  followers: Follower[],
): Promise<Service> {
  const watcher = new SettingsWatcher({ file: SETTINGS, copy: LAST_GOOD_SETTINGS, read: readRootsFile });
  let handedOut: Settings | undefined;
  const follow = async (): Promise<void> => {
    const { settings, problem } = watcher;
    if (problem) faults.report('settings', problem, { lasting: true });
    else faults.clear('settings');
    if (settings === handedOut) return;
    if (handedOut) log.info({ settings }, 'settings changed');
    handedOut = settings;
    await Promise.all(followers.map(async (follower) => follower.configure(settings))).catch((error: Error) =>
      faults.report('new settings', error),
    );
  };
  await follow();
  return {
    tick() {
      watcher.poll();
      void follow();
    },
  };
}
