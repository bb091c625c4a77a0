/** The one module of the policy language that reads files: those under policies/. */
import { readdirSync, readFileSync } from 'node:fs';
import { catalogueEntries } from './catalogue.js';
import { formatDiagnostics } from './diagnostics.js';
import { parseEntry } from './entry.js';
import { ListReader } from './list-reader.js';
import type { EntryList, PathSet } from './model.js';
import { Reporter } from './reporter.js';
import { field, parseYaml, textField } from './yaml.js';

const POLICIES = new URL('../../policies/', import.meta.url);

type Contents = Pick<EntryList, 'description' | 'include' | 'except'>;

function readList(file: string, more: string[] = []): Contents {
  const reporter = new Reporter(readFileSync(new URL(file, POLICIES), 'utf8'));
  const root = parseYaml(reporter);
  const reader = new ListReader(reporter, new Map());
  const list = {
    description: textField(root, 'description')?.text,
    include: [...more.flatMap((entry) => parseEntry(entry)), ...reader.members(field(root, 'include'))],
    except: reader.members(field(root, 'except')),
  };
  if (reporter.diagnostics.length > 0)
    throw new Error(formatDiagnostics(file, reporter.text, reporter.diagnostics));
  return list;
}

/** Reading them all would be a third of the time of `check`, and most policies use few. */
function readOnFirstUse(file: string): EntryList {
  let contents: Contents | undefined;
  const name = file.replace('.yaml', '').replaceAll('-', ' ');
  const read = (): Contents => (contents ??= readList(`lists/${file}`, catalogueEntries(name)));
  return {
    kind: 'list',
    name,
    get description() {
      return read().description;
    },
    get include() {
      return read().include;
    },
    get except() {
      return read().except;
    },
  };
}

let lists: EntryList[] | undefined;

export function builtInLists(): Map<string, EntryList> {
  lists ??= readdirSync(new URL('lists/', POLICIES))
    .filter((file) => file.endsWith('.yaml'))
    .sort()
    .map(readOnFirstUse);
  return new Map(lists.map((list) => [list.name ?? '', list]));
}

const programs = new Map<string, PathSet>();

/** One of the files under policies/matches/: a built-in tag's programs, or a kind of program. */
export function builtInPrograms(name: string): PathSet {
  const known = programs.get(name) ?? (readList(`matches/${name.replaceAll(' ', '-')}.yaml`) as PathSet);
  programs.set(name, known);
  return known;
}

export function starterPolicy(): string {
  return readFileSync(new URL('starter.yaml', POLICIES), 'utf8');
}
