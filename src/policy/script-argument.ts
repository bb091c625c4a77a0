/** Which script an interpreter's arguments name. bpf/lsm/tasks/script_argument.h does the same. */
import { posix } from 'node:path';
import { ARGUMENT_BYTES, ARGUMENTS_READ } from '../abi/generated.js';
import type { Bytes } from '../base/bytes.js';

/** The kernel needs room for a NUL, and takes a full buffer for an argument that was cut short. */
const MAX_ARGUMENT_BYTES = ARGUMENT_BYTES - 2;
const OPTIONS_WITH_VALUE = ['-r', '-o', '-W', '-X', '--require', '--import', '--loader'];

/** The script that stands for `python -m NAME`. */
function moduleScript(name: Bytes): Bytes {
  return posix.resolve('/site-packages', ...name.split('.').map((part) => `./${part}`));
}

/** Returns the script's absolute path, with no link followed. Skips the "run" of `deno run FILE`. */
export function scriptArgument(argv: Bytes[], directory: Bytes): Bytes | undefined {
  let role: 'any' | 'value' | 'module' = 'any';
  for (const argument of argv.slice(1, ARGUMENTS_READ)) {
    const isShortOption = /^-[^-]/.test(argument);
    if (argument.length > MAX_ARGUMENT_BYTES) break;
    if (role === 'module') return moduleScript(argument);
    if (role === 'value' || argument === 'run') role = 'any';
    else if (!argument.startsWith('-')) return posix.resolve(directory, argument);
    else if (/^-m./s.test(argument)) return moduleScript(argument.slice(2));
    else if (OPTIONS_WITH_VALUE.includes(argument)) role = 'value';
    else if (isShortOption && argument.endsWith('m')) role = 'module';
    else if (isShortOption && argument.endsWith('c')) break;
  }
  return undefined;
}
