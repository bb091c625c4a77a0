import { ask } from '../../daemon/client.js';
import type { ChangeRow } from '../../features/config/requests/reading.js';
import { printable } from '../../policy/diagnostics.js';
import { EXIT } from '../exit.js';
import { fitted } from '../journal/denials.js';
import { parseTime } from '../journal/selection.js';
import { type JsonOption, localTime, paint, printJson } from '../output.js';
import { spell } from './list.js';
import { realName } from './source.js';

const VALUE_WIDTH = 160;

function printChange({ time, file, key, change, before, after, writer, undone, note }: ChangeRow): void {
  const what = [file, key && fitted(key, VALUE_WIDTH), change].filter(Boolean).join('  ');
  console.log(
    `${localTime(time)}  ${printable(`${what} by ${writer}`)}${undone ? paint('green', '; undone') : ''}`,
  );
  if (before !== null) console.log(`  - ${fitted(spell(before), VALUE_WIDTH)}`);
  if (after !== null) console.log(`  + ${fitted(spell(after), VALUE_WIDTH)}`);
  if (note) console.log(paint('yellow', `  ${note}`));
}

export async function history(
  path: string | undefined,
  { since, json }: JsonOption & { since?: string },
): Promise<number> {
  let changes = 0;
  await ask(
    'configHistory',
    { path: path && realName(path), since: since && parseTime('--since', since) },
    (row) => {
      changes++;
      (json ? printJson : printChange)(row);
    },
  );
  if (changes === 0 && !json) console.log('No change is on record.');
  return EXIT.yes;
}
