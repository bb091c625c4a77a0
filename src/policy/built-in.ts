/** The one module of the policy language that reads files: those under policies/. */
import { readdirSync, readFileSync } from 'node:fs';
import { cataloguePart } from './catalogue.js';
import { formatDiagnostics } from './diagnostics.js';
import type { EntryList, Member, PathSet } from './model.js';
import { parseEntry } from './read/entry.js';
import { ListReader } from './read/list-reader.js';
import { Reporter } from './read/reporter.js';
import { field, itemsOf, pairsOf, parseYaml, textField, type YamlNode } from './read/yaml.js';

const POLICIES = new URL('../../policies/', import.meta.url);

type Contents = Pick<EntryList, 'description' | 'include' | 'except'>;

const PART = /^\((.+)\)$/;

/** `(name)` stands for the entries of policies/parts/, or those of a part of the catalogue. */
function entriesOfPart(name: string): Member[] {
  return (
    cataloguePart(name)?.flatMap((entry) => parseEntry(entry)) ?? readList(fileOf('parts', name)).include
  );
}

function fileOf(folder: string, name: string): string {
  return `${folder}/${name.replaceAll(' ', '-')}.yaml`;
}

/** An `include` may group its entries under names. With `group`, only that one's are read. */
function readList(file: string, group?: string): Contents {
  const reporter = new Reporter(readFileSync(new URL(file, POLICIES), 'utf8'));
  const root = parseYaml(reporter);
  const reader = new ListReader(reporter, new Map());
  const members = (node: YamlNode | undefined): Member[] =>
    node?.kind === 'mapping'
      ? pairsOf(node).flatMap(({ key, value }) => ((group ?? key.text) === key.text ? members(value) : []))
      : itemsOf(node).flatMap((item) => {
          const part = item.kind === 'text' ? PART.exec(item.text)?.[1] : undefined;
          return part ? entriesOfPart(part) : reader.members(item);
        });
  const lapses = itemsOf(field(root, 'unless')).map(
    (item): EntryList => ({
      kind: 'list',
      lapse: textField(item, 'facts')?.text,
      description: textField(item, 'means')?.text,
      include: members(field(item, 'include')),
      except: members(field(item, 'except')),
    }),
  );
  const list = {
    description: textField(root, 'description')?.text,
    include: members(field(root, 'include')),
    except: [...members(field(root, 'except')), ...lapses],
  };
  if (reporter.diagnostics.length > 0)
    throw new Error(formatDiagnostics(file, reporter.text, reporter.diagnostics));
  return list;
}

/** Reading every list would take a third of the time of `check`, and most policies use few. */
function readOnFirstUse(file: string): EntryList {
  let contents: Contents | undefined;
  const name = file.replace('.yaml', '').replaceAll('-', ' ');
  const read = (): Contents => (contents ??= readList(`lists/${file}`));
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
export function builtInPrograms(name: string, group?: string): PathSet {
  const key = `${name}/${group}`;
  const known = programs.get(key) ?? (readList(fileOf('matches', name), group) as PathSet);
  programs.set(key, known);
  return known;
}

/** Other people's packages, and the caches that hold them. */
export function dependencyTrees(): EntryList {
  return { kind: 'list', ...readList(fileOf('parts', 'dependency trees')) };
}

export function starterPolicy(): string {
  return readFileSync(new URL('starter.yaml', POLICIES), 'utf8');
}
