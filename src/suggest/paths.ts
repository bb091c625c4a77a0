/** Finds a few entries that cover many paths. */
import { dirname } from 'node:path';
import { isHomeOrAbove } from '../host/homes.js';
import { isWithin } from '../host/real-path.js';
import { covers, forbids } from '../policy/evaluate.js';
import { LIMITS } from '../policy/limits.js';
import type { AccessRule, Bytes, EntryList, Places, Verb } from '../policy/model.js';
import { several } from '../replay/unanswered.js';
import { isSpecific, patternFor, withoutRandomParts } from './spelling.js';
import { type Addition, Usage, usageIn } from './usage.js';

/** So many in one directory stand for the directory. */
const SIBLINGS = 3;
/** Beyond this, a directory also stands for what is scattered beneath it. */
const READABLE_ENTRIES = 30;

/** The first that covers a path stands for it. None is offered for running, since an agent can write to them. */
const OFFERED_LISTS = ['workspace', 'temp files', 'agent state', 'tool caches'];
/** Many programs keep their own things in these, so a few of those say nothing of the rest. */
const SHARED =
  /^(~\/(\.config|\.local(\/(share|state))?|\.ssh|Documents|Desktop|Downloads)|\/var\/[^/]+|\/run\/user(\/[^/]+)?|.*\/s?bin)$/;
const SYSTEM = /^\/(proc|sys|dev|etc|usr|boot)\//;

interface Node {
  entry: string;
  /** Whether it may stand for what is beneath it. */
  mayWiden: boolean;
  /** Set where the path itself was used. */
  usage?: Usage;
  paths: number;
  children: Map<string, Node>;
}

interface Cover {
  entry: string;
  usage: Usage;
  paths: number;
}

/** A home need not be on record: whatever is directly in /home is one. */
function isTooWide(path: Bytes, { homes, ownHome }: Places): boolean {
  return isHomeOrAbove(path, ownHome ? [...homes, ownHome] : homes) || dirname(path) === '/home';
}

function anchorOf(path: Bytes, { workspace, ownHome }: Places): [entry: string, directory: Bytes] {
  if (workspace !== undefined && workspace !== '/' && isWithin(path, workspace)) return ['.', workspace];
  return ownHome !== undefined && isWithin(path, ownHome) ? ['~', ownHome] : ['', ''];
}

/** `scattered` counts every child towards SIBLINGS, and not only those that are covered whole. */
function coversOf(node: Node, scattered: boolean): Cover[] {
  const children = [...node.children.values()];
  const beneath = children.map((child) => coversOf(child, scattered));
  const siblings = beneath.filter((found, index) => scattered || found[0]?.entry === children[index]?.entry);
  const found = beneath.flat();
  if (!node.usage && !(node.mayWiden && siblings.length >= SIBLINGS)) return found;
  const usage = found.reduce(
    (all, each) => all.merge(each.usage),
    new Usage().merge(node.usage ?? new Usage()),
  );
  return [{ entry: node.entry, usage, paths: found.reduce((sum, { paths }) => sum + paths, node.paths) }];
}

/** The paths that one rule is to let through. */
export class PathNeeds {
  private readonly anchors = new Map<string, Node>();
  private readonly lists = new Map<string, Usage>();
  private readonly seen = new Map<Bytes, Usage>();

  constructor(
    private readonly rule: AccessRule,
    private readonly builtIn: Map<string, EntryList>,
  ) {}

  /** The usage to add to, or undefined if any entry for the path would be too wide. */
  need(verb: Verb, path: Bytes, places: Places): Usage | undefined {
    const key = `${places.ownHome}\0${places.workspace}\0${path}`;
    const usage = this.seen.get(key) ?? this.inList(path, places) ?? this.inTree(verb, path, places);
    if (usage) this.seen.set(key, usage);
    return usage;
  }

  additions(): Addition[] {
    const coversWith = (scattered: boolean): Cover[] =>
      [...this.anchors.values()].flatMap((anchor) => coversOf(anchor, scattered));
    const narrow = coversWith(false);
    const chosen = narrow.length > READABLE_ENTRIES ? coversWith(true) : narrow;
    return [
      ...[...this.lists].map(([entry, usage]) => ({ entry, comment: `a built-in list; ${usage}` })),
      ...chosen
        .sort((one, other) => (one.entry < other.entry ? -1 : 1))
        .map(({ entry, usage, paths }) => ({
          entry: entry === '.' ? './' : entry,
          comment: paths > 1 ? `${several(paths, 'path')}, ${usage}` : `${usage}`,
        })),
    ];
  }

  private inList(path: Bytes, places: Places): Usage | undefined {
    if (!this.rule.outside || this.rule.verbs.includes('run')) return undefined;
    const name = OFFERED_LISTS.find((each) =>
      covers(this.builtIn.get(each) as EntryList, { kind: 'path', paths: [path] }, places, 'permits'),
    );
    return name === undefined ? undefined : usageIn(this.lists, name);
  }

  private inTree(verb: Verb, path: Bytes, places: Places): Usage | undefined {
    if (isTooWide(path, places)) return undefined;
    const [anchor, directory] = anchorOf(path, places);
    const steps: { pattern: string; path: Bytes }[] = [];
    for (const name of path.slice(directory.length).split('/').slice(1)) {
      const parent = steps.at(-1)?.path ?? directory;
      const pattern = this.patternIn(parent || '/', name, places);
      if (pattern === undefined) return undefined;
      steps.push({ pattern, path: `${parent}/${name}` });
    }
    const length = steps.reduce((sum, { pattern }) => sum + pattern.length + 1, anchor.length);
    if (length > LIMITS.entryLength) return undefined;

    const nodeAt = (nodes: Map<string, Node>, entry: string, at: Bytes): Node => {
      const node = nodes.get(entry) ?? {
        entry,
        mayWiden: this.mayWiden(verb, entry, at, places),
        paths: 0,
        children: new Map(),
      };
      nodes.set(entry, node);
      return node;
    };
    let node = nodeAt(this.anchors, anchor, directory || '/');
    for (const step of steps) node = nodeAt(node.children, `${node.entry}/${step.pattern}`, step.path);
    node.paths++;
    node.usage ??= new Usage();
    return node.usage;
  }

  /** In a directory that is never opened whole, `*` would be that directory by another name. */
  private patternIn(directory: Bytes, name: Bytes, places: Places): string | undefined {
    const exact = patternFor(name);
    const general =
      this.rule.outside && !isTooWide(`${directory}/${name}`, places) ? withoutRandomParts(exact) : exact;
    const closed =
      isTooWide(directory, places) || dirname(directory) === '/' || /\/\.(config|local)$/.test(directory);
    return !closed || (directory === '/proc' && /^\d+$/.test(name))
      ? general
      : [general, exact].find(isSpecific);
  }

  private mayWiden(verb: Verb, entry: string, path: Bytes, places: Places): boolean {
    const { rule } = this;
    if (isTooWide(path, places) || dirname(path) === '/' || SHARED.test(entry)) return false;
    if (rule.verbs.includes('write') && SYSTEM.test(entry)) return false;
    // What a rule forbids by name is never widened to the whole of it.
    return rule.outside || forbids(rule, verb, { kind: 'path', paths: [dirname(path)] }, places);
  }
}
