import { accessSync, constants, realpathSync, statSync } from 'node:fs';
import { join } from 'node:path';

/** The real path of the program that a shell would start for this name, if there is one. */
export function findProgram(name: string): string | undefined {
  const directories = (process.env.PATH ?? '/usr/bin:/bin').split(':');
  for (const candidate of name.includes('/') ? [name] : directories.map((each) => join(each, name))) {
    try {
      accessSync(candidate, constants.X_OK);
      if (statSync(candidate).isFile()) return realpathSync(candidate);
    } catch {
      // Not in this directory.
    }
  }
  return undefined;
}
