import { createInterface } from 'node:readline';
import type { ConfigRow } from '../config-store/inventory.js';
import { ask } from '../control/client.js';
import type { ConfigTarget } from '../control/config-requests.js';
import { isWithin } from '../host/real-path.js';
import { findWorkspace } from '../host/workspace.js';
import { fromBytes } from '../policy/bytes.js';
import { printable } from '../policy/diagnostics.js';
import { byFile, spell, warnIfCut } from './config-list.js';
import { askForRows, realName, targetOf } from './config-source.js';
import { CommandError, EXIT } from './exit.js';
import { countOf, type JsonOption, printJson } from './output.js';

interface TrustOptions extends JsonOption {
  yes?: boolean;
}

function thisProject(): string {
  const { workspace } = findWorkspace('.');
  if (workspace === undefined)
    throw new CommandError('this is no project; name a file or a directory', EXIT.usage);
  return fromBytes(workspace);
}

async function confirm(files: number): Promise<void> {
  if (!process.stdin.isTTY)
    throw new CommandError('Nothing was trusted; read the entries, then add --yes', EXIT.no);
  process.stderr.write(`Let agents load ${countOf(files, 'file')} with these entries? [y/N] `);
  const lines = createInterface({ input: process.stdin });
  const { value: answer = '' } = await lines[Symbol.asyncIterator]().next();
  lines.close();
  if (!/^y(es)?$/i.test(answer.trim())) throw new CommandError('nothing was trusted', EXIT.no);
}

/** Never shortened: what is cut off could be the command. */
function describe(rows: [ConfigRow, ...ConfigRow[]]): string[] {
  const isUnseen = rows.some(({ masked, key }) => masked || key === 'whole file');
  return [
    `${rows[0].file} (${rows[0].harness})`,
    ...rows.map(({ key, value }) => `  ${key} = ${spell(value)}`),
    ...(isUnseen ? ['  Not all of it is shown. Read the file itself too.'] : []),
  ];
}

async function untrustedAt(target: ConfigTarget): Promise<ConfigRow[]> {
  const listing = await askForRows(target);
  warnIfCut(listing);
  const isGated = ({ needsTrust, trusted, path }: ConfigRow): boolean =>
    needsTrust && !trusted && isWithin(path, target.path);
  return listing.rows.filter(isGated);
}

export async function trust(written: string[], { yes, json }: TrustOptions): Promise<number> {
  // The daemon refuses a limited caller, which should hear that before anything else.
  await ask('configTrust', { files: [] });
  const targets = (written.length > 0 ? written : [thisProject()]).map(targetOf);
  const found = [
    ...new Map(
      (await Promise.all(targets.map(untrustedAt))).flatMap(byFile).map((rows) => [rows[0].path, rows]),
    ).values(),
  ];
  const [open, blocked] = [
    found.filter(([{ problem }]) => !problem),
    found.filter(([{ problem }]) => problem),
  ];
  for (const [{ file, problem }] of blocked)
    console.error(printable(`${file} cannot be trusted: it ${problem}`));
  const outcome = blocked.length > 0 ? EXIT.no : EXIT.yes;
  if (open.length === 0) {
    if (!json && blocked.length === 0)
      console.log(
        "Nothing there needs trust: it has it already, names no command, or is no project's config.",
      );
    return outcome;
  }

  (json ? console.error : console.log)(open.flatMap(describe).map(printable).join('\n'));
  if (!yes) await confirm(open.length);
  const files = open.map(([{ path, digest }]) => ({ path, digest: digest as string }));
  const trusted = (await ask('configTrust', { files, uid: targets[0]?.uid })).files;
  if (json) for (const file of trusted) printJson({ file, trusted: true });
  else
    console.log(
      `Trusted ${countOf(trusted.length, 'file')}. A change to any of these entries withdraws that.`,
    );
  return outcome;
}

export async function untrust(written: string[], { json }: JsonOption): Promise<number> {
  for (const each of written.length > 0 ? written : [thisProject()]) {
    const { files } = await ask('configUntrust', { path: realName(each) });
    if (json) for (const file of files) printJson({ file, trusted: false });
    else if (files.length === 0) console.log(printable(`You have trusted nothing at ${each}.`));
    else for (const file of files) console.log(printable(`${file} is no longer trusted.`));
  }
  return EXIT.yes;
}
