/** Saves the kernel's map of directories that agents moved into dependency trees, to survive reboots. */
import { existsSync, readFileSync } from 'node:fs';
import { words } from '../../kernel/encoding.js';
import { openMap } from '../../kernel/programs.js';
import { prepareFile } from '../../sys/stored.js';

export class MovedDirectories {
  private readonly map = openMap('moved_directories');
  private stored = '';

  /** The file has one key of the map on each line, in hex. */
  constructor(private readonly file: string) {}

  recall(): void {
    if (!existsSync(this.file)) return;
    this.stored = readFileSync(this.file, 'utf8');
    for (const key of this.stored.split('\n').filter(Boolean))
      this.map.set(Buffer.from(key, 'hex'), words(1));
  }

  store(): void {
    const keys = this.map.keys().map((key) => `${key.toString('hex')}\n`);
    const text = keys.sort().join('');
    if (text === this.stored) return;
    prepareFile(this.file, text, 0o600)();
    this.stored = text;
  }
}
