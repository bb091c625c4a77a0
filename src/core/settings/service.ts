/** Hands the administrator's settings to the services, at the start and whenever they change. */
import { LAST_GOOD_SETTINGS, SETTINGS } from '../../sys/locations.js';
import type { Needs } from '../core.js';
import type { Service } from '../service.js';
import { readRootsFile } from './files.js';
import type { Settings } from './settings.js';
import { SettingsWatcher } from './watcher.js';

export class SettingsFile implements Service {
  private readonly watcher = new SettingsWatcher({
    file: SETTINGS,
    copy: LAST_GOOD_SETTINGS,
    read: readRootsFile,
  });
  private handedOut?: Settings;

  constructor(private readonly parts: Needs<'faults' | 'log' | 'services'>) {}

  start(): Promise<void> {
    return this.handOut();
  }

  tick(): void {
    this.watcher.poll();
    void this.handOut();
  }

  private async handOut(): Promise<void> {
    const { faults, log, services } = this.parts;
    const { settings, problem } = this.watcher;
    if (problem) faults.report('settings', problem, { lasting: true });
    else faults.clear('settings');
    if (settings === this.handedOut) return;
    if (this.handedOut) log.info({ settings }, 'settings changed');
    this.handedOut = settings;
    await services.configure(settings);
  }
}
