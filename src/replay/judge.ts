/** Judges recorded events under a policy, each with the tags, user and workspace that it had. */
import { bind, type CompiledPolicy, compilePolicy, type Host } from '../compile/compile.js';
import type { Gates } from '../compile/layout.js';
import type { Profile } from '../journal/act.js';
import type { RecordedEvent, RecordedNeighbourhood } from '../journal/record.js';
import { factsOf, type Neighbourhood } from '../neighbourhoods/neighbourhood.js';
import { forbids } from '../policy/evaluate.js';
import type { Policy, Rule, Verb } from '../policy/model.js';
import { type Objection, Objections, type View } from './objections.js';

export function asksAboutArguments({ when }: Rule): boolean {
  return when !== undefined && (when.uses?.includes('argv') ?? true);
}

/** The record has no command lines, and where a fact is not known the rule applies. */
function withoutArguments(policy: Policy): Policy {
  const rules = policy.rules.map((rule) => (asksAboutArguments(rule) ? { ...rule, when: undefined } : rule));
  return { ...policy, rules };
}

function verbsBehind({ verb, reason }: Objection): Verb[] {
  if (reason === 'sheds-limit') return ['read', 'run', 'connect'];
  if (verb === 'resolve' || verb === 'connect-unix') return ['connect'];
  return verb === 'guard' || verb === 'become-root' ? [] : [verb];
}

export class Judge {
  private readonly compiled: CompiledPolicy;
  private readonly objections: Objections;
  private readonly profiles = new Map<number, Profile>();
  private readonly views = new Map<number, View[]>();
  private readonly gateRules = new Map<Gates, Rule[][]>();

  constructor(
    policy: Policy,
    private readonly host: Host,
  ) {
    this.compiled = compilePolicy(withoutArguments(policy), host);
    this.objections = new Objections(this.compiled);
  }

  introduce({ id, profile }: RecordedNeighbourhood): void {
    if (profile) this.profiles.set(id, profile);
  }

  /** Those of enforced rules first. Undefined where the record does not hold enough. */
  objectionsTo({ act, neighbourhood, target }: RecordedEvent): Objection[] | undefined {
    const views = this.viewsOf(neighbourhood);
    if (!act || !views) return undefined;
    const found: Objection[] = [];
    for (const view of views) this.objections.collect(found, view, act, target);
    return found;
  }

  /** In the policy's order, and never none. Only rules that share a gate need the evaluator. */
  rulesBehind(objection: Objection): Rule[] {
    const { gates, target, view } = objection;
    const groups =
      this.gateRules.get(gates) ??
      this.compiled.gates.filter((_, index) => gates & (1n << BigInt(index))).map(({ rules }) => rules);
    this.gateRules.set(gates, groups);
    return groups.flatMap((rules) => {
      if (rules.length < 2 || !target) return rules;
      const places = { ...view.places, homes: this.host.homes };
      const forbidding = rules.filter(
        (rule) =>
          rule.kind === 'access' &&
          verbsBehind(objection).some((verb) => forbids(rule, verb, target, places)),
      );
      return forbidding.length > 0 ? forbidding : rules.slice(0, 1);
    });
  }

  private viewsOf(id: number): View[] | undefined {
    const known = this.views.get(id);
    const own = this.profiles.get(id);
    if (known || !own) return known;
    const levels = own.lineage
      .flatMap((around) => this.profiles.get(around) ?? [])
      .map((profile) => {
        const facts = factsOf({ ...profile, argv: [] as string[] } as Neighbourhood);
        return { places: profile.places, ...bind(this.compiled, profile.tag, facts, false) };
      });
    const views = (['enforced', 'audited'] as const).flatMap((channel) => {
      const lineageGates = levels.reduce((gates, level) => gates | level[channel], 0n);
      return levels
        .filter((level) => level[channel])
        .map(({ places, [channel]: gates }) => ({
          gates,
          lineageGates,
          places,
          enforced: channel === 'enforced',
        }));
    });
    this.views.set(id, views);
    return views;
  }
}
