/**
 * Follows the settings file. A bad one changes nothing, even across a restart: falling back on the
 * defaults would cut a larger store down to their size.
 */
import { rmSync, statSync } from 'node:fs';
import { attempt } from '../../base/attempt.js';
import { printable } from '../../policy/diagnostics.js';
import { prepareFile } from '../../sys/stored.js';
import type { ReadFile } from './files.js';
import { parseSettings } from './parse.js';
import { DEFAULT_SETTINGS, type Settings } from './settings.js';

export interface WatcherParts {
  file: string;
  /** Where the last good file is copied to. */
  copy: string;
  read: ReadFile;
}

export class SettingsWatcher {
  settings = DEFAULT_SETTINGS;
  private fileProblem: Error | undefined;
  private copyProblem: Error | undefined;
  /** The text that `settings` was parsed from; undefined for the defaults. */
  private text: string | undefined;
  private lastSeen: string;
  private lastRead: string;

  constructor(private readonly parts: WatcherParts) {
    attempt(() => this.load(parts.copy));
    this.lastSeen = this.lastRead = this.stamp();
    this.reload();
  }

  get problem(): Error | undefined {
    return this.fileProblem ?? this.copyProblem;
  }

  /** Reloads once two calls in a row see the same change, so that a half-written file is skipped. */
  poll(): void {
    const stamp = this.stamp();
    const isSteady = stamp === this.lastSeen;
    this.lastSeen = stamp;
    if (this.copyProblem) this.keepCopy();
    if (!isSteady || stamp === this.lastRead) return;
    this.lastRead = stamp;
    this.reload();
  }

  private stamp(): string {
    const found = attempt(() => statSync(this.parts.file, { throwIfNoEntry: false }));
    return found ? `${found.ino} ${found.size} ${found.ctimeMs}` : '';
  }

  private reload(): void {
    const before = this.text;
    try {
      this.load(this.parts.file);
      this.fileProblem = undefined;
    } catch (error) {
      const inForce = before === undefined ? 'the defaults' : 'the last good settings';
      this.fileProblem = new Error(`${printable((error as Error).message)}; ${inForce} stay in force`);
    }
    if (this.text !== before) this.keepCopy();
  }

  private load(path: string): void {
    const source = this.parts.read(path);
    const { settings, text } = source
      ? parsed(path, source)
      : { settings: DEFAULT_SETTINGS, text: undefined };
    if (text === this.text) return;
    this.settings = settings;
    this.text = text;
  }

  private keepCopy(): void {
    const { copy } = this.parts;
    try {
      if (this.text === undefined) rmSync(copy, { force: true });
      else prepareFile(copy, this.text, 0o600)();
      this.copyProblem = undefined;
    } catch (error) {
      this.copyProblem = new Error(`cannot keep a copy of the settings: ${(error as Error).message}`);
    }
  }
}

function parsed(path: string, source: Buffer): { settings: Settings; text: string } {
  const { settings, diagnostics, text } = parseSettings(source);
  if (settings) return { settings, text };
  const first = diagnostics.find(({ severity }) => severity === 'error');
  throw new Error(`${path}:${first?.line}:${first?.column}: ${first?.message}`);
}
