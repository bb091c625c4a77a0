import { existsSync } from 'node:fs';
import { builtInLists } from '../../policy/built-in.js';
import { printable } from '../../policy/diagnostics.js';
import { isLapse } from '../../policy/lapses.js';
import { writtenMembers } from '../../policy/members.js';
import type { EntryList } from '../../policy/model.js';
import { normaliseName } from '../../policy/read/entry.js';
import { unknownList } from '../../policy/read/list-reader.js';
import { CommandError, EXIT } from '../exit.js';
import { DEFAULT_POLICY_PATH, readPolicyFile } from './file.js';

function summarise(list: EntryList) {
  return {
    name: list.name ?? '',
    builtIn: builtInLists().has(list.name ?? ''),
    description: list.description,
    include: writtenMembers(list.include),
    except: writtenMembers(list.except),
    unless: list.except.filter(isLapse).map(({ description, include, except }) => ({
      means: description,
      include: writtenMembers(include),
      except: writtenMembers(except),
    })),
  };
}

function overview(all: EntryList[]): string[] {
  const width = Math.max(...all.map(({ name = '' }) => name.length));
  return all.map(
    ({ name = '', description }) => `${name.padEnd(width)}  ${description ?? 'Defined by the policy.'}`,
  );
}

function contents(list: EntryList): string[] {
  const { name, description, include, except, unless } = summarise(list);
  const indented = (members: string[]) => members.map((member) => `  ${member}`);
  return [
    description ? `${name}: ${description}` : `${name}:`,
    ...(include.length > 0 ? indented(include) : ['  (empty)']),
    ...(except.length > 0 ? ['except:', ...indented(except)] : []),
    ...unless.flatMap((lapse) => [
      `except where ${lapse.means}:`,
      ...indented([...lapse.include, ...lapse.except.map((entry) => `but not ${entry}`)]),
    ]),
  ];
}

/** A built-in list needs no policy, so a missing or broken ./policy.yaml does not stand in its way. */
async function knownLists(
  name: string | undefined,
  path: string | undefined,
): Promise<Map<string, EntryList>> {
  const builtIn = builtInLists();
  if (path === undefined && (builtIn.has(name ?? '') || !existsSync(DEFAULT_POLICY_PATH))) return builtIn;
  return (await readPolicyFile(path ?? DEFAULT_POLICY_PATH, { warnings: false })).policy.lists;
}

/** The name may come as several words, so that it needs no quotes. */
export async function lists(
  words: string | string[] | undefined,
  { policy, json = false }: { policy?: string; json?: boolean } = {},
): Promise<number> {
  const name = normaliseName([words ?? []].flat().join(' ')) || undefined;
  const known = await knownLists(name, policy);
  const list = name === undefined ? undefined : known.get(name);
  if (name !== undefined && !list) {
    const { message, suggestion } = unknownList(name, known.keys(), 'the lists are');
    throw new CommandError(printable(`${message}; ${suggestion}`), EXIT.usage);
  }
  const shown = list ? [list] : [...known.values()];
  if (json) console.log(shown.map((each) => JSON.stringify(summarise(each))).join('\n'));
  else console.log((list ? contents(list) : overview(shown)).map(printable).join('\n'));
  return EXIT.yes;
}
