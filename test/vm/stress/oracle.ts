/**
 * What an operation must end in: the reference evaluator, and the rules for moves and symbolic links
 * said plainly. Nothing here comes from the compiler.
 */

import { covers, forbids, opposite, type Polarity, ruleApplies } from '../../../src/policy/evaluate.js';
import type {
  AccessRule,
  Member,
  PathEntry,
  Places,
  Policy,
  Segment,
  Target,
  Verb,
} from '../../../src/policy/model.js';
import { isWithin } from '../../../src/sys/real-path.js';
import { FACTS } from '../../policy/support.js';
import { NAMES, type Role } from './world.js';

/** The kernel scans no tree, so it may refuse on suspicion: such an denial is not `certain`. */
export interface Denial {
  error: 'EPERM' | 'EXDEV';
  certain: boolean;
}

export interface Approved {
  verb: string;
  /** The ids of the rules that it lifts. */
  rules: string[];
  covers(target: Target): boolean;
  tree?: Role;
  project?: { uid: number; workspace: string };
}

export interface WrittenLayer {
  /** The home or the workspace that it belongs to. */
  directory: string;
  policy: Policy;
}

type SignedEntry = [PathEntry, Polarity];

const ONE_DOWN = [...new Set(NAMES)].map((name) => `/${name}`);
const SOME_PATHS_BENEATH = [
  ...ONE_DOWN,
  ...ONE_DOWN.flatMap((first) => ONE_DOWN.map((next) => first + next)),
];
/** No real name holds a NUL, so this pins a pattern to the end of a path. */
const END: Segment = { kind: 'name', tokens: [{ kind: 'text', text: '\0' }] };

const file = (path: string): Target => ({ kind: 'path', paths: [path] });
const refusal = (certain: boolean): Denial[] => (certain ? [{ error: 'EPERM', certain }] : []);

function signed(member: Member, polarity: Polarity): SignedEntry[] {
  if (member.kind !== 'list') return member.kind === 'path' ? [[member, polarity]] : [];
  return [
    ...member.include.flatMap((each) => signed(each, polarity)),
    ...member.except.flatMap((each) => signed(each, opposite(polarity))),
  ];
}

function entriesOf(rule: AccessRule): SignedEntry[] {
  return [
    ...signed(rule.object, rule.outside ? 'permits' : 'forbids'),
    ...rule.except.flatMap((member) => signed(member, 'permits')),
  ];
}

/** The enforced rules of one neighbourhood. A process answers to one for each in its lineage. */
export class Oracle {
  constructor(
    private readonly rules: AccessRule[],
    private readonly places: Places,
    private readonly approvals: Approved[] = [],
  ) {}

  endpoint(verb: Verb, target: Target): Denial[] {
    return refusal(this.against(verb, target).some((rule) => !this.isLifted(rule, verb, target)));
  }

  access(path: string, ...verbs: Verb[]): Denial[] {
    return refusal(verbs.some((verb) => this.denies(verb, path)));
  }

  /** A rename or link needs write on both names, and may not shed a limit. */
  move(from: string, to: string): Denial[] {
    const sheds = this.sheds('read', from, to) || this.sheds('run', from, to);
    return refusal(this.denies('write', from) || this.denies('write', to) || sheds);
  }

  /** An approved file gets no name outside the rule. */
  link(from: string, to: string): Denial[] {
    const destination = this.against('write', file(to));
    return refusal(this.against('write', file(from)).some((rule) => !destination.includes(rule)));
  }

  /**
   * Nothing that could lie in a directory may shed a limit by its move, or arrive where it may not be
   * written. The move must succeed if no entry tells the two names apart or goes on beneath either.
   */
  directoryMove(from: string, to: string, contents: string[]): Denial[] {
    const isRefused = this.denies('write', from) || this.denies('write', to) || this.sheds('read', from, to);
    // A denial that could be approved gives way to one that could not.
    if (isRefused && !this.rules.some(({ ask }) => ask)) return refusal(true);
    const suspect = this.rules
      .flatMap(entriesOf)
      .some(
        (entry) =>
          this.covered(entry, from) !== this.covered(entry, to) ||
          [from, to].some((path) => this.goesOnBeneath(entry, path)),
      );
    const isApproved = [from, to].some((path) => this.against('write', file(path)).length > 0);
    const certain = [...contents, ...SOME_PATHS_BENEATH].some(
      (rest) =>
        (['read', 'run'] as const).some((verb) => this.sheds(verb, from + rest, to + rest)) ||
        (isApproved
          ? this.denies('write', from + rest) !== this.denies('write', to + rest)
          : this.sheds('write', from + rest, to + rest) || this.sheds('write', to + rest, from + rest)),
    );
    return [...refusal(isRefused), ...(suspect || certain ? [{ error: 'EXDEV' as const, certain }] : [])];
  }

  /** A symbolic link may not come or go at a directory's name that a write rule spells out. */
  symlinkAt(path: string): Denial[] {
    return this.rules.flatMap((rule): Denial[] => {
      const forbidding = entriesOf(rule).filter(([, polarity]) => polarity === 'forbids');
      if (!rule.verbs.includes('write') || !forbidding.some((entry) => this.goesOnBeneath(entry, path)))
        return [];
      const certain =
        forbidding.some((entry) =>
          this.lastMatched(entry, path).some((last) => last?.kind !== 'any-depth'),
        ) && SOME_PATHS_BENEATH.some((rest) => forbids(rule, 'write', file(path + rest), this.places));
      return [{ error: 'EPERM', certain }];
    });
  }

  private against(verb: Verb, target: Target): AccessRule[] {
    return this.rules.filter((rule) => forbids(rule, verb, target, this.places));
  }

  private isLifted(rule: AccessRule, verb: Verb, target: Target): boolean {
    return this.approvals.some(
      (each) => each.verb === verb && each.rules.includes(rule.id) && each.covers(target),
    );
  }

  private denies(verb: Verb, path: string): boolean {
    return this.endpoint(verb, file(path)).length > 0;
  }

  /** An approval ends, so it is no reason to let a file out from under a rule. */
  private sheds(verb: Verb, from: string, to: string): boolean {
    return this.against(verb, file(from)).length > 0 && this.against(verb, file(to)).length === 0;
  }

  private covered([entry, polarity]: SignedEntry, path: string): boolean {
    return covers(entry, file(path), this.places, polarity);
  }

  /** The last segment of each unfinished part of the entry that spells exactly this path. */
  private lastMatched([entry, polarity]: SignedEntry, path: string): (Segment | undefined)[] {
    return [...entry.segments.keys()].flatMap((length) => {
      const part = entry.segments.slice(0, length);
      // A leading `**` spells every path, and so tells none apart.
      if (entry.anchor === 'root' && length === 1 && part[0]?.kind === 'any-depth') return [];
      return this.covered([{ ...entry, segments: [...part, END] }, polarity], `${path}/\0`)
        ? [part.at(-1)]
        : [];
    });
  }

  private goesOnBeneath(entry: SignedEntry, path: string): boolean {
    const anchors = entry[0].anchor === 'workspace' ? [this.places.workspace, this.places.gitDirectory] : [];
    const holdsAnchor = anchors.some((anchor) => anchor && anchor !== path && isWithin(anchor, path));
    return holdsAnchor || this.lastMatched(entry, path).length > 0;
  }
}

/** Each neighbourhood of the role answers to the machine's policy, and to each layer of its own. */
export function oraclesFor(
  policy: Policy,
  role: Role,
  { layers = [], approvals = [] }: { layers?: WrittenLayer[]; approvals?: Approved[] } = {},
): Oracle[] {
  const { user, uid, lineage } = role;
  return lineage.flatMap(({ tag, ...places }, depth) => {
    const facts = { ...FACTS, user, uid, tags: [tag] };
    const around = lineage.slice(0, depth + 1).map(({ workspace }) => workspace);
    const inScope = approvals.filter(({ tree, project }) =>
      project ? project.uid === uid && around.includes(project.workspace) : tree === role,
    );
    const own = layers.filter(({ directory }) => [places.ownHome, places.workspace].includes(directory));
    return [policy, ...own.map((layer) => layer.policy)].map(({ rules }) => {
      const enforced = rules.filter(
        (rule): rule is AccessRule =>
          rule.kind === 'access' && rule.mode === 'enforce' && ruleApplies(rule, facts),
      );
      return new Oracle(enforced, { ...places, homes: [] }, inScope);
    });
  });
}

/** `ok` and errno names. Where several denials stand, any may come first. */
export function acceptable(denials: Denial[]): string[] {
  const errors = [...new Set(denials.map(({ error }) => error))];
  return denials.some(({ certain }) => certain) ? errors : ['ok', ...errors];
}
