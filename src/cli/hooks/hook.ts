/** Sets `why` up as a harness's hook. */
import { isUtf8 } from 'node:buffer';
import {
  chmodSync,
  existsSync,
  lstatSync,
  mkdirSync,
  readFileSync,
  realpathSync,
  renameSync,
  rmSync,
  statSync,
  writeFileSync,
} from 'node:fs';
import { dirname, join } from 'node:path';
import { printable } from '../../policy/diagnostics.js';
import { PACKAGE_ROOT } from '../../sys/locations.js';
import { CommandError, describeSystemError, EXIT } from '../exit.js';
import { type JsonOption, printJson } from '../output.js';
import { HARNESSES, type Harness } from './harnesses.js';
import { BadSettings, withHook, withoutHook } from './settings.js';

interface HookOptions extends JsonOption {
  remove?: boolean;
}

const MAIN = join(PACKAGE_ROOT, 'dist/cli/main.js');
const OWNER_ONLY = 0o600;

/** Uses the bare name if PATH leads to this install, so that the hook survives an upgrade of Node. */
function hookCommand(): string {
  const candidates = (process.env.PATH ?? '').split(':').map((directory) => join(directory, 'agentguard'));
  const found = candidates.find((path) => path.startsWith('/') && existsSync(path));
  if (found && !found.includes('/node_modules/.bin/') && realpathSync(found) === MAIN)
    return 'agentguard why --hook';
  const quote = (word: string): string => `'${word.replaceAll("'", "'\\''")}'`;
  return `${quote(process.execPath)} ${quote(MAIN)} why --hook`;
}

function chooseHarnesses(names: string[]): string[] {
  const known = Object.keys(HARNESSES);
  const unknown = names.find((name) => !known.includes(name));
  if (unknown !== undefined)
    throw new CommandError(`unknown harness "${unknown}"; the harnesses are ${known.join(', ')}`, EXIT.usage);
  if (names.length > 0) return [...new Set(names)];
  const present = known.filter((name) => existsSync(dirname((HARNESSES[name] as Harness).file())));
  if (present.length > 0) return present;
  throw new CommandError(`no harness has settings in this home; name one of ${known.join(', ')}`, EXIT.usage);
}

/** Replaces the file atomically. Keeps a symbolic link, and the mode, since settings can hold keys. */
function replaceFile(path: string, text: string): void {
  const exists = lstatSync(path, { throwIfNoEntry: false });
  const file = exists ? realpathSync(path) : path;
  const prepared = `${file}.agentguard-${process.pid}`;
  mkdirSync(dirname(file), { recursive: true });
  try {
    writeFileSync(prepared, text, { mode: OWNER_ONLY, flag: 'wx', flush: true });
    if (exists) chmodSync(prepared, statSync(file).mode);
    renameSync(prepared, file);
  } finally {
    rmSync(prepared, { force: true });
  }
}

/** Applies the edit, and returns whether the file changed. */
function update(file: string, edit: (text: string) => string): boolean {
  try {
    const bytes = existsSync(file) ? readFileSync(file) : Buffer.alloc(0);
    if (!isUtf8(bytes)) throw new BadSettings('it is not UTF-8');
    const before = new TextDecoder().decode(bytes);
    const after = edit(before);
    if (after !== before) replaceFile(file, after);
    return after !== before;
  } catch (error) {
    const exitCode = error instanceof BadSettings ? EXIT.usage : EXIT.cannot;
    throw new CommandError(`${file} was left as it is: ${describeSystemError(error)}`, exitCode);
  }
}

export function hook(names: string[], { remove = false, json }: HookOptions): number {
  for (const name of chooseHarnesses(names)) {
    const { title, events, advice, ...harness } = HARNESSES[name] as Harness;
    const file = harness.file();
    const changed = update(file, (text) =>
      remove ? withoutHook(text, events) : withHook(text, events, hookCommand()),
    );
    const added = changed ? `added the hook to ${file}. ${advice}` : `${file} has the hook already.`;
    const removed = changed ? `removed the hook from ${file}.` : `${file} has no such hook.`;
    const obstacles = remove ? [] : harness.obstacles(file, hookCommand());
    if (json) printJson({ harness: name, file, installed: !remove, changed, obstacles });
    else console.log(printable(`${title}: ${remove ? removed : added}`));
    for (const obstacle of obstacles)
      console.error(printable(`warning: ${title} will not run the hook: ${obstacle}`));
  }
  return EXIT.yes;
}
