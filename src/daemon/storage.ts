/** Holds the journal and the receipts to their limits, and tells `status` of a full disk and of damaged files. */
import { readdirSync, statfsSync } from 'node:fs';
import { STATE_DIRECTORY } from '../host/locations.js';
import { SET_ASIDE_NAME } from '../journal/damage.js';
import { DEFAULT_SETTINGS, type Settings } from '../settings/settings.js';
import type { Core, Service } from './daemon.js';

const TRIM_EVERY_MS = 10 * 60 * 1000;
const TICKS_BETWEEN_LOOKS = 5;
/** Less than a batch of events may take. */
const NO_ROOM_BYTES = 1024 * 1024;

/** Root may still have reserved blocks, but how many of those it can use is not told. */
function checkRoom(): void {
  const { bavail, blocks, bsize } = statfsSync(STATE_DIRECTORY);
  if (blocks > 0 && bavail * bsize < NO_ROOM_BYTES)
    throw new Error(`the disk of ${STATE_DIRECTORY} is full; the policy holds, but the record may get gaps`);
}

function checkForDamagedFiles(): void {
  const names = readdirSync(STATE_DIRECTORY).filter((name) => SET_ASIDE_NAME.test(name));
  if (names.length > 0)
    throw new Error(`${STATE_DIRECTORY} holds ${names.join(', ')}; move them away once you have looked`);
}

export class Storage implements Service {
  private settings = DEFAULT_SETTINGS;
  private trimAt = Number.POSITIVE_INFINITY;
  private isTrimming = false;
  private ticks = 0;

  constructor(private readonly parts: Pick<Core, 'faults' | 'journal' | 'receipts'>) {}

  configure(settings: Settings): void {
    this.parts.journal.retention = settings.journal;
    this.parts.receipts.retain(settings.receipts);
    if (settings !== this.settings) this.trimAt = 0;
    this.settings = settings;
  }

  tick(): void {
    const { faults } = this.parts;
    if (!this.isTrimming && performance.now() >= this.trimAt) void this.trim();
    if (this.ticks++ % TICKS_BETWEEN_LOOKS !== 0) return;
    faults.attempt('disk', checkRoom);
    faults.attempt('damaged files', checkForDamagedFiles);
  }

  /** Each store reports its own faults. */
  private async trim(): Promise<void> {
    const { journal, receipts } = this.parts;
    const hasAgeLimit = (this.settings.journal.maxAgeMs ?? this.settings.receipts.maxAgeMs) !== undefined;
    this.trimAt = hasAgeLimit ? performance.now() + TRIM_EVERY_MS : Number.POSITIVE_INFINITY;
    this.isTrimming = true;
    await Promise.all([journal.trim(), receipts.trim()]);
    this.isTrimming = false;
  }
}
