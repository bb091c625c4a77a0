/** An approval, and the rules that it lifts. */

import type { Gates } from '../../compile/gate-masks.js';
import { gatesWhere } from '../../compile/gates.js';
import { forbidsExactly } from '../../core/generations/attribution.js';
import type { Generation } from '../../core/generations/generation.js';
import type { Scope } from '../../kernel/scopes.js';
import { layerKey } from '../../policy/layers.js';
import type { ExactAct, Places, Rule } from '../../policy/model.js';

/** Names a rule across reloads. */
export interface RuleName {
  /** The layer's key, or empty for the machine's policy. */
  layer: string;
  id: string;
  /** Who could answer for it then. If that has narrowed since, the approval lifts nothing. */
  ask: true | string;
}

export interface Approval extends Scope {
  /** 0 for a standing approval, which comes from a layer's `allow`. */
  id: number;
  act: ExactAct;
  /** A standing approval names none, and lifts each rule that the user could answer for. */
  rules?: RuleName[];
  /** A standing approval's user's. */
  ownHome?: Places['ownHome'];
  /** Who gave it, or the layer's file. */
  by: string;
  time: string;
  /** In ms of the time of day. */
  expires?: number;
  /** The same in ms since that boot, which no change of the clock moves. */
  deadline?: { boot: string; ms: number };
}

function keyOf({ layer }: Generation): string {
  return layer ? layerKey(layer) : '';
}

/** Leaves out rules that do not ask, and the copies that links make. */
export function nameRules(generation: Generation, rules: Rule[]): RuleName[] {
  const names = rules.flatMap(({ id, ask }) => (ask ? { layer: keyOf(generation), id, ask } : []));
  return [...new Map(names.map((name) => [`${name.ask} ${name.id}`, name])).values()];
}

export function isSameRule(one: RuleName, other: RuleName): boolean {
  return one.layer === other.layer && one.id === other.id && one.ask === other.ask;
}

export function gatesOfRules(generation: Generation, names: RuleName[]): Gates {
  const own = names.filter(({ layer }) => layer === keyOf(generation));
  if (own.length === 0) return 0n;
  return gatesWhere(generation.compiled.gates, (rule) =>
    own.some(({ id, ask }) => id === rule.id && (rule.ask === true || rule.ask === ask)),
  );
}

/**
 * A standing approval of a directory lifts only the rules that forbid that directory, and not one on a
 * file in it.
 */
export function gatesLifted(approval: Approval, generation: Generation): Gates {
  const { act, rules, uid, workspace, ownHome } = approval;
  if (rules) return gatesOfRules(generation, rules);
  const { layer, compiled } = generation;
  if (!compiled.asks || (layer && layer.uid !== uid)) return 0n;
  const places = { ownHome, workspace: workspace ?? layer?.workspace };
  return gatesWhere(
    compiled.gates,
    (rule) =>
      rule.ask === true && (act.target.kind === 'host' || forbidsExactly(generation, rule, act, places)),
  );
}
