/** Finds the rules that stand in the way of an act that has not been tried. */
import { fromBytes } from '../../base/bytes.js';
import { Refusal } from '../../control/protocol.js';
import { forbidsExactly, rulesOf } from '../../core/generations/attribution.js';
import type { Generation } from '../../core/generations/generation.js';
import { bindingAtExec } from '../../core/generations/match-tables.js';
import type { Neighbourhood } from '../../core/neighbourhoods/neighbourhood.js';
import { isTrustRule } from '../../policy/catalogue.js';
import type { ExactAct, Rule } from '../../policy/model.js';
import type { Account } from '../../sys/accounts.js';
import { nameRules, type RuleName } from './approval.js';
import type { ApprovalBook } from './book.js';

/** `untrusted config` depends on what a file holds, which the evaluator does not know. */
function against(
  generation: Generation,
  rules: Rule[],
  act: ExactAct,
  places: Neighbourhood['places'],
): RuleName[] {
  const forbidding = rules.filter(
    (rule) => !isTrustRule(rule) && forbidsExactly(generation, rule, act, places),
  );
  const firm = forbidding.find(({ ask }) => !ask);
  if (!firm) return nameRules(generation, forbidding);
  const where = generation.layer ? ` in ${fromBytes(generation.layer.file)}` : '';
  throw new Refusal('no', `the rule "${firm.id}"${where} forbids that, and no approval can lift it`);
}

/** The rules that ask, and that no approval lifts yet. Throws a refusal if a rule that does not ask forbids it. */
export function obstaclesInside(
  generations: Generation[],
  lineage: Neighbourhood[],
  act: ExactAct,
  book: ApprovalBook,
): RuleName[] {
  return generations.flatMap((generation) =>
    lineage.flatMap((each, level) => {
      const lifted = book.lifted(generation, act, lineage, lineage.slice(0, level + 1));
      return against(
        generation,
        rulesOf(generation, generation.binding(each).enforced & ~lifted),
        act,
        each.places,
      );
    }),
  );
}

/** The same for agents that this user may start later: any tag's rules that ask, and those of `agent`. */
export function obstaclesAhead(
  generations: Generation[],
  account: Account,
  places: Neighbourhood['places'],
  act: ExactAct,
): RuleName[] {
  return generations.flatMap((generation) => {
    const { enforced } = bindingAtExec(generation, 'agent', account, ['exe', 'argv', 'workspace', 'tags']);
    const rules = rulesOf(generation, enforced | generation.compiled.asks).filter(
      ({ mode }) => mode === 'enforce',
    );
    return against(generation, rules, act, places);
  });
}
