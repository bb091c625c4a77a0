import { closeSync, constants, fstatSync, openSync, readFileSync } from 'node:fs';
import { attempt } from '../../../base/attempt.js';

const MAX_BYTES = 1 << 20;

/** Returns the text of a small, readable regular file, or undefined. Never blocks on an agent's FIFO. */
export function readSettingsFile(path: string): string | undefined {
  return attempt(() => {
    const file = openSync(path, constants.O_RDONLY | constants.O_NONBLOCK | constants.O_NOCTTY);
    try {
      const found = fstatSync(file);
      return found.isFile() && found.size <= MAX_BYTES
        ? new TextDecoder().decode(readFileSync(file))
        : undefined;
    } finally {
      closeSync(file);
    }
  });
}
