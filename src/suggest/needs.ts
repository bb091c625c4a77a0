/** Sorts what a policy has against the record into what to add to each rule, and what to leave closed. */
import type { Host } from '../compile/compile.js';
import {
  isAnAct,
  type RecordedEvent,
  type RecordedNeighbourhood,
  type RecordReader,
} from '../journal/record.js';
import type { AccessRule, Policy, Rule, Verb } from '../policy/model.js';
import { Judge } from '../replay/judge.js';
import type { Objection } from '../replay/objections.js';
import { describeObjection } from '../replay/replay.js';
import type { Concern, Sensitive } from '../replay/sensitive.js';
import { Unanswered } from '../replay/unanswered.js';
import { guardedList } from './closed-lists.js';
import { HostNeeds } from './hosts.js';
import { PathNeeds } from './paths.js';
import { isSpecific, patternFor } from './spelling.js';
import { type Addition, type Usage, usageIn } from './usage.js';

const FINDINGS_KEPT = 200;
/** For one rule. More would be no policy that a person could read. */
const MAX_ENTRIES = 200;

const NOT_AN_ENTRY: Partial<Record<Objection['reason'], string>> = {
  nameless: 'files with no name on the host',
  'sheds-limit': 'renames and links that would shed a limit',
  'reserved-name': 'symbolic links that would redirect a protected path',
  'directory-move': 'renames of a directory that would change what is protected',
};
const TOO_WIDE = 'acts that only too wide an entry would allow, such as a home, / or every port';

export interface Finding {
  /** What kind of thing it is. */
  kind: string;
  action: string;
  target: string;
  /** Whether a rule of the policy forbids it. */
  forbidden: boolean;
  comment: string;
}

export interface RuleAdditions {
  /** Its place among the policy's rules. */
  index: number;
  rule: AccessRule;
  kind: 'paths' | 'hosts';
  additions: Addition[];
  /** Entries beyond the limit, which are left out. */
  omitted: number;
}

interface RuleNeeds {
  paths: PathNeeds;
  sockets: Map<string, Usage>;
  hosts: HostNeeds;
}

interface Charge {
  objection: Objection;
  rule: Rule;
}

function unliftable(charges: Charge[]): Concern | undefined {
  for (const { objection, rule } of charges) {
    let kind = NOT_AN_ENTRY[objection.reason];
    if (rule.tags.length === 0) kind = 'the guards that are always on';
    else if (rule.kind === 'become-root') kind = 'becoming root';
    else if (!objection.target) kind = 'sockets whose destination cannot be judged';
    else kind ??= guardedList(rule);
    if (kind) return { kind, objection };
  }
  return undefined;
}

export class Needs implements RecordReader {
  readonly unanswered: Unanswered;
  events = 0;
  private readonly judge: Judge;
  private readonly byRule = new Map<AccessRule, RuleNeeds>();
  /** By their place in the file: the compiler copies rules, and a YAML alias can repeat one. */
  private readonly written = new Map<string, Rule[]>();
  private readonly found = new Map<string, Map<string, Usage>>();

  constructor(
    private readonly policy: Policy,
    private readonly host: Host,
    private readonly sensitive: Sensitive,
  ) {
    // A rule in audit mode is one that its author means to enforce.
    const rules = policy.rules.map((rule): Rule => ({ ...rule, mode: 'enforce' }));
    this.judge = new Judge({ ...policy, rules }, this.host);
    this.unanswered = new Unanswered(policy);
    for (const rule of policy.rules) {
      const place = `${rule.line}:${rule.column}`;
      this.written.set(place, [...(this.written.get(place) ?? []), rule]);
    }
  }

  neighbourhood(neighbourhood: RecordedNeighbourhood): void {
    this.judge.introduce(neighbourhood);
    this.sensitive.introduce(neighbourhood);
  }

  event(event: RecordedEvent): void {
    if (!isAnAct(event)) return;
    const objections = this.judge.objectionsTo(event);
    this.events += event.count;
    this.unanswered.note(event, objections);
    if (!objections) return;

    const charges = objections.flatMap((objection) =>
      objection.reason === 'copy' ? [] : this.chargesIn(objection),
    );
    // An exception to a rule holds for all of its verbs.
    const opensWriting = charges.some(({ rule }) => rule.kind === 'access' && rule.verbs.includes('write'));
    const closed = this.sensitive.concernAbout(event, opensWriting) ?? unliftable(charges);
    if (closed) {
      this.find(closed, event, charges.length > 0);
      return;
    }
    const usages = charges.map(({ objection, rule }) => this.need(rule as AccessRule, objection, event));
    for (const usage of new Set(usages)) usage?.add(event);
    const unmet = charges[usages.indexOf(undefined)];
    if (unmet) this.find({ kind: TOO_WIDE, objection: unmet.objection }, event, true);
  }

  additions(): RuleAdditions[] {
    return this.policy.rules.flatMap((rule, index) => {
      if (rule.kind !== 'access') return [];
      const needs = this.byRule.get(rule);
      if (!needs) return [];
      const sockets = [...needs.sockets].map(([entry, usage]) => ({ entry, comment: `${usage}` }));
      const kinds: [RuleAdditions['kind'], Addition[]][] = [
        ['paths', [...needs.paths.additions(), ...sockets]],
        ['hosts', needs.hosts.additions()],
      ];
      return kinds
        .filter(([, additions]) => additions.length > 0)
        .map(([kind, additions]) => ({
          index,
          rule,
          kind,
          additions: additions.slice(0, MAX_ENTRIES),
          omitted: Math.max(0, additions.length - MAX_ENTRIES),
        }));
    });
  }

  findings(): Finding[] {
    return [...this.found].flatMap(([kind, acts]) =>
      [...acts].map(([key, usage]) => {
        const [action, target, forbidden] = JSON.parse(key);
        return { kind, action, target, forbidden, comment: `${usage}` };
      }),
    );
  }

  private chargesIn(objection: Objection): Charge[] {
    return this.judge
      .rulesBehind(objection)
      .flatMap((rule) => (rule.tags.length > 0 && this.written.get(`${rule.line}:${rule.column}`)) || rule)
      .map((rule) => ({ objection, rule }));
  }

  private find({ kind, objection }: Concern, event: RecordedEvent, forbidden: boolean): void {
    const acts = this.found.get(kind) ?? new Map<string, Usage>();
    this.found.set(kind, acts);
    const { action, target } = describeObjection(objection, event);
    const key = JSON.stringify([action, target, forbidden]);
    const fits = acts.has(key) || acts.size < FINDINGS_KEPT;
    usageIn(acts, fits ? key : JSON.stringify([action, '(others)', forbidden])).add(event);
  }

  /** Undefined where no narrow entry would do. */
  private need(
    rule: AccessRule,
    { target, verb, view }: Objection,
    { act }: RecordedEvent,
  ): Usage | undefined {
    const needs = this.byRule.get(rule) ?? {
      paths: new PathNeeds(rule, this.policy.lists),
      sockets: new Map(),
      hosts: new HostNeeds(rule.outside),
    };
    this.byRule.set(rule, needs);

    if (target?.kind === 'path') {
      const places = { ...view.places, homes: this.host.homes };
      return needs.paths.need(
        verb === 'connect-unix' ? 'connect' : (verb as Verb),
        target.paths[0] ?? '/',
        places,
      );
    }
    if (target?.kind === 'abstract') {
      const pattern = target.name.split('/').map(patternFor).join('/');
      return /[^/]/.test(pattern) && isSpecific(pattern) ? usageIn(needs.sockets, `@${pattern}`) : undefined;
    }
    if (act?.kind === 'lookup' && target?.kind === 'lookup') {
      // With the name itself allowed, trying it with a search domain is no denial.
      return needs.hosts.name(act.stems.find((stem) => stem.includes('.')) ?? target.name);
    }
    if ((act?.kind !== 'connect' && act?.kind !== 'listen') || act.port === 0) return undefined;
    const [name] = act.kind === 'connect' ? [...act.names, ...act.hostNames] : [];
    const named = name === undefined ? undefined : needs.hosts.name(name, act.port);
    if (named || target?.kind !== 'endpoint') return named;
    return needs.hosts.address(target.address as number[], act.port, act.kind === 'listen');
  }
}
