import { dirname } from 'node:path';
import { attempt } from '../../base/attempt.js';
import { type Bytes, fromBytes } from '../../base/bytes.js';
import { ask, type ResultOf } from '../../daemon/client.js';
import type { ConfigRow } from '../../features/config/inventory.js';
import type { ConfigTarget } from '../../features/config/requests/reading.js';
import type { WaitingFile } from '../../features/config/review/waiting.js';
import { printable } from '../../policy/diagnostics.js';
import { isLayerFile } from '../../policy/layers.js';
import { findWorkspace } from '../../sys/git/workspace.js';
import { isWithin } from '../../sys/real-path.js';
import { CommandError, EXIT } from '../exit.js';
import { countOf, type JsonOption, printJson } from '../output.js';
import { answersYes } from '../question.js';
import { byFile, spell, warnIfCut } from './list.js';
import { askForRows, realName, targetOf } from './source.js';

interface TrustOptions extends JsonOption {
  yes?: boolean;
}

interface Scope {
  path?: Bytes;
  andOwn?: boolean;
}

const NO_PROJECT = 'this is no project; name a file or a directory';

/** With no path named, the current project and the user's own settings. */
function scopesOf(written: string[]): Scope[] {
  if (written.length > 0) return written.map((each) => ({ path: realName(each) }));
  return [{ path: findWorkspace('.').workspace, andOwn: true }];
}

async function confirm(files: number): Promise<void> {
  if (!process.stdin.isTTY)
    throw new CommandError('Nothing was trusted; read the entries, then add --yes', EXIT.no);
  if (!(await answersYes(`Let agents load ${countOf(files, 'file')} with these entries?`)))
    throw new CommandError('nothing was trusted', EXIT.no);
}

/** Values are never shortened here, since the part cut off could be the command. */
function describe(rows: [ConfigRow, ...ConfigRow[]]): string[] {
  const isUnseen = rows.some(({ masked, key }) => masked || key === 'whole file');
  return [
    `${rows[0].file} (${rows[0].harness})`,
    ...rows.map(({ key, value }) => `  ${key} = ${spell(value)}`),
    ...(isUnseen ? ['  Not all of it is shown. Read the file itself too.'] : []),
  ];
}

function describeWaiting({ file, harness, changes }: WaitingFile): string[] {
  return [
    `${file} (${harness}), changed by an agent`,
    ...changes.flatMap(({ key, value, removes, undone, writer }) => [
      `  ${removes ? 'remove ' : ''}${key} = ${spell(value)}`,
      `    ${undone ? 'undone, and would be put back' : 'in the file'}; written by ${writer}`,
    ]),
    ...(changes.some(({ masked, key }) => masked || key === 'whole file')
      ? ['  Not all of it is shown.']
      : []),
  ];
}

type WaitingLayer = ResultOf<'layersWaiting'>['files'][number];

function describeLayer({ path, lines }: WaitingLayer): string[] {
  return [`${fromBytes(path)} (agentguard's own rules)`, ...lines.map((line) => `  ${line}`)];
}

/** The daemon reads a project's layer only once it has been told of the project. */
function withWorkspace(scope: Scope): Scope & { workspace?: Bytes } {
  if (scope.path === undefined) return scope;
  const path = fromBytes(scope.path);
  const directory = isLayerFile(path) ? dirname(path) : path;
  return { ...scope, workspace: attempt(() => findWorkspace(directory))?.workspace };
}

/** Scopes can overlap, and so name a file twice. */
function distinctFiles<File extends { path: Bytes }>(answers: { files: File[] }[]): File[] {
  return [...new Map(answers.flatMap(({ files }) => files).map((each) => [each.path, each])).values()];
}

async function waitingLayers(scopes: Scope[]): Promise<WaitingLayer[]> {
  const answers = await Promise.all(scopes.map((scope) => ask('layersWaiting', withWorkspace(scope))));
  return distinctFiles(answers);
}

async function untrustedAt(target: ConfigTarget): Promise<ConfigRow[]> {
  const listing = await askForRows(target);
  warnIfCut(listing);
  const isGated = ({ needsTrust, trusted, path }: ConfigRow): boolean =>
    needsTrust && !trusted && isWithin(path, target.path);
  return listing.rows.filter(isGated);
}

export async function trust(written: string[], { yes, json }: TrustOptions): Promise<number> {
  // An empty request first, so that a limited caller is refused before anything is shown.
  await ask('configTrust', { files: [] });
  const scopes = scopesOf(written);
  const targets = scopes.flatMap(({ path }) => (path === undefined ? [] : targetOf(fromBytes(path))));
  const uid = targets[0]?.uid;
  const answers = await Promise.all(scopes.map((scope) => ask('configWaiting', { ...scope, uid })));
  const waiting = distinctFiles(answers);
  const layers = await waitingLayers(scopes);
  if (targets.length + waiting.length + layers.length === 0) throw new CommandError(NO_PROJECT, EXIT.usage);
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
  if (open.length + waiting.length + layers.length === 0) {
    if (!json && blocked.length === 0)
      console.log(
        "Nothing there needs trust: it has it already, names no command, or is no project's config.",
      );
    return outcome;
  }

  (json ? console.error : console.log)(
    [...open.flatMap(describe), ...waiting.flatMap(describeWaiting), ...layers.flatMap(describeLayer)]
      .map(printable)
      .join('\n'),
  );
  if (!yes)
    await confirm(
      new Set([...open.map(([{ path }]) => path), ...[...waiting, ...layers].map(({ path }) => path)]).size,
    );
  const files = open.map(([{ path, digest }]) => ({ path, digest: digest as string }));
  const shown = ({ path, digest }: { path: Bytes; digest: string }) => ({ path, digest });
  const trusted = [
    ...(await ask('configTrust', { files, waiting: waiting.map(shown), uid })).files,
    ...(await ask('layersTrust', { files: layers.map(shown) })).files,
  ];
  if (json) for (const file of trusted) printJson({ file, trusted: true });
  else
    console.log(
      `Trusted ${countOf(trusted.length, 'file')}. A change to any of these entries withdraws that.`,
    );
  return outcome;
}

export async function untrust(written: string[], { json }: JsonOption): Promise<number> {
  for (const scope of scopesOf(written)) {
    const { files: configs, discarded } = await ask('configUntrust', scope);
    const files = [...configs, ...(await ask('layersUntrust', withWorkspace(scope))).files];
    if (scope.path === undefined && discarded.length === 0) throw new CommandError(NO_PROJECT, EXIT.usage);
    if (json) {
      for (const file of files) printJson({ file, trusted: false });
      continue;
    }
    const lines = [
      ...files.map((file) => `${file} is no longer trusted.`),
      ...discarded.map((file) => `What an agent had written in ${file} is discarded.`),
    ];
    const nothing = `You have trusted nothing at ${fromBytes(scope.path ?? '')}.`;
    console.log((lines.length > 0 ? lines : [nothing]).map(printable).join('\n'));
  }
  return EXIT.yes;
}
