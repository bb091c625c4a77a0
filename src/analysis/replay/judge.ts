/** Judges recorded events under a policy, each with the tags, user and workspace that it had. */
import { bind, type CompiledPolicy, compilePolicy, type Host } from '../../compile/compile.js';
import type { Gates } from '../../compile/gate-masks.js';
import type { Profile } from '../../core/journal/act.js';
import type { RecordedEvent, RecordedNeighbourhood } from '../../core/journal/record.js';
import { countsUnder, factsOf } from '../../core/neighbourhoods/neighbourhood.js';
import { forbids } from '../../policy/evaluate.js';
import type { Policy, Rule, Verb } from '../../policy/model.js';
import { type Denial, Denials, type View } from './denials.js';

function verbsBehind({ verb, reason }: Denial): Verb[] {
  if (reason === 'sheds-limit') return ['read', 'run', 'connect'];
  if (verb === 'resolve' || verb === 'connect-unix') return ['connect'];
  return verb === 'guard' || verb === 'become-root' ? [] : [verb];
}

export class Judge {
  private readonly compiled: CompiledPolicy;
  private readonly denials: Denials;
  private readonly profiles = new Map<number, Profile>();
  private readonly views = new Map<number, View[]>();
  private readonly gateRules = new Map<Gates, Rule[][]>();

  constructor(
    private readonly policy: Policy,
    private readonly host: Host,
  ) {
    this.compiled = compilePolicy(policy, host);
    this.denials = new Denials(this.compiled);
  }

  introduce({ id, profile }: RecordedNeighbourhood): void {
    if (profile) this.profiles.set(id, profile);
  }

  /** Returns the event's denials, enforced ones first, or undefined if the journal lacks the detail. */
  denialsOf({ act, neighbourhood, target }: RecordedEvent): Denial[] | undefined {
    const views = this.viewsOf(neighbourhood);
    if (!act || !views) return undefined;
    const found: Denial[] = [];
    for (const view of views) this.denials.collect(found, view, act, target);
    // A person would have been asked again, and is taken to give the same answer.
    return act.approved ? found.filter(({ gates }) => gates & ~this.compiled.asks) : found;
  }

  /** Returns at least one rule, in the policy's order. Only rules that share a gate need the evaluator. */
  rulesBehind(denial: Denial): Rule[] {
    const { gates, target, view } = denial;
    const groups =
      this.gateRules.get(gates) ??
      this.compiled.gates.filter((_, index) => gates & (1n << BigInt(index))).map(({ rules }) => rules);
    this.gateRules.set(gates, groups);
    return groups.flatMap((rules) => {
      if (rules.length < 2 || !target) return rules;
      const places = { ...view.places, homes: this.host.homes };
      const forbidding = rules.filter(
        (rule) =>
          rule.kind === 'access' && verbsBehind(denial).some((verb) => forbids(rule, verb, target, places)),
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
      .filter((profile) => countsUnder(profile, this.policy, false))
      .map((profile) => {
        const facts = factsOf({ ...profile, argv: [] });
        return { places: profile.places, ...bind(this.compiled, profile.tag, facts, false, ['argv']) };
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
