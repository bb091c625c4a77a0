/** Keeps the journal and the receipts within their limits, and reports a full disk or damaged files. */
import { readdirSync, statfsSync } from 'node:fs';
import { STATE_DIRECTORY } from '../sys/locations.js';
import { SET_ASIDE_NAME } from '../sys/sqlite/damage.js';
import type { Needs } from './core.js';
import type { Service } from './service.js';
import { DEFAULT_SETTINGS, type Settings } from './settings/settings.js';

const TRIM_EVERY_MS = 10 * 60 * 1000;
const TICKS_BETWEEN_LOOKS = 5;
/** With less free space than this, a batch of events may not fit. */
const NO_ROOM_BYTES = 1024 * 1024;

/** Throws if the disk is full. Root may still have reserved blocks, but may be unable to use them. */
function checkRoom(): void {
  const { bavail, blocks, bsize } = statfsSync(STATE_DIRECTORY);
  if (blocks > 0 && bavail * bsize < NO_ROOM_BYTES)
    throw new Error(`the disk of ${STATE_DIRECTORY} is full; the policy holds, but the journal may get gaps`);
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

  constructor(
    private readonly parts: Needs<'faults' | 'journal'>,
    private readonly receipts: { trim(): Promise<void> },
  ) {}

  configure(settings: Settings): void {
    this.parts.journal.retention = settings.journal;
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

  stop(): Promise<void> {
    return this.parts.journal.close();
  }

  /** Each store reports its own faults. */
  private async trim(): Promise<void> {
    const hasAgeLimit = (this.settings.journal.maxAgeMs ?? this.settings.receipts.maxAgeMs) !== undefined;
    this.trimAt = hasAgeLimit ? performance.now() + TRIM_EVERY_MS : Number.POSITIVE_INFINITY;
    this.isTrimming = true;
    await Promise.all([this.parts.journal.trim(), this.receipts.trim()]);
    this.isTrimming = false;
  }
}
