import type { ConfigRow } from '../../features/config/inventory.js';
import { LIMITS, REACH } from '../../features/config/limits.js';
import { printable } from '../../policy/diagnostics.js';
import { EXIT } from '../exit.js';
import { fitted } from '../journal/denials.js';
import { type JsonOption, paint, printJson, toJson } from '../output.js';
import { type Listing, rowsOf, targetOf } from './source.js';

const VALUE_WIDTH = 160;
const PROTECTIONS = { kernel: 'cannot be written', undo: 'changes are undone', trust: 'changes need trust' };

export function byFile(rows: ConfigRow[]): [ConfigRow, ...ConfigRow[]][] {
  const files = new Map<string, [ConfigRow, ...ConfigRow[]]>();
  for (const row of rows) {
    const known = files.get(row.path);
    if (known) known.push(row);
    else files.set(row.path, [row]);
  }
  return [...files.values()];
}

export function spell(value: unknown): string {
  return toJson([value]).slice(1, -1);
}

export function warnIfCut({ cut }: Pick<Listing, 'cut'>): void {
  if (!cut) return;
  console.error(
    `warning: some files are left out. A search covers ${REACH.command.directories} directories, ${2 * LIMITS.files} files, and ${LIMITS.treeDepth} levels of a config folder; name a smaller directory.`,
  );
}

function heading(
  { file, harness, trusted, needsTrust, protection, rule }: ConfigRow,
  fromDaemon: boolean,
): string {
  const trust = trusted ? (needsTrust ? 'trusted' : 'needs no trust') : paint('red', 'not trusted');
  const how = protection && PROTECTIONS[protection];
  const guard = rule ? printable(`${how} under "${rule}"`) : paint('yellow', 'no rule protects it');
  return `${printable(file)} (${[harness, ...(fromDaemon ? [trust, guard] : [])].join('; ')})`;
}

function printFile(rows: [ConfigRow, ...ConfigRow[]], fromDaemon: boolean): void {
  console.log(heading(rows[0], fromDaemon));
  if (rows[0].problem) console.log(paint('red', `  it ${rows[0].problem}`));
  for (const { key, value, tier, wins, writer } of rows.filter((row) => row.value !== null)) {
    console.log(`  ${fitted(key, VALUE_WIDTH)} = ${fitted(spell(value), VALUE_WIDTH)}`);
    console.log(
      paint('dim', `    ${tier} tier, ${wins ? 'in effect' : 'not in effect here'}; written by ${writer}`),
    );
  }
}

export async function list(directory = '.', { json }: JsonOption = {}): Promise<number> {
  const listing = await rowsOf(targetOf(directory));
  const { rows, fromDaemon } = listing;
  if (!fromDaemon)
    console.error('warning: the daemon is not running, so trust, writers and rules are not known.');
  warnIfCut(listing);
  if (json) for (const { path: _, ...row } of rows) printJson(row);
  else if (rows.length === 0) console.log('No config file here runs a command or grants a permission.');
  else for (const file of byFile(rows)) printFile(file, fromDaemon);
  return EXIT.yes;
}
