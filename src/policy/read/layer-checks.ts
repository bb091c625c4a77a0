/** What a user's or a project's file may hold, beside what the machine's policy may. */
import { quote } from '../diagnostics.js';
import { formatCount, LIMITS } from '../limits.js';
import type { ListReader } from './list-reader.js';
import { type Reporter, START_OF_FILE } from './reporter.js';
import { itemsOf, pairsOf, textField, type YamlNode } from './yaml.js';

const MACHINE_ONLY = ['revision', 'tags', 'classifier', 'environment', 'secrets', 'actions'];

export function checkSections(root: YamlNode, isLayer: boolean, reporter: Reporter): void {
  for (const { key } of pairsOf(root)) {
    if (isLayer && MACHINE_ONLY.includes(key.text))
      reporter.abandon(
        key,
        `only the machine's policy can have ${quote(key.text)}`,
        "a user's or a project's file takes lists, rules, tests and allow",
      );
    if (!isLayer && key.text === 'allow')
      reporter.error(
        key,
        '"allow" belongs in ~/.config/agentguard/policy.yaml or a project\'s .agentguard.yaml',
        'here, add the target to the list or the "except" of the rule that asks',
      );
  }
}

/** The daemon's main thread evaluates a layer's conditions, so they must be few and have no loop. */
export function checkLayerSize(rules: YamlNode | undefined, lists: ListReader, reporter: Reporter): void {
  const { entries, conditions, conditionLength } = LIMITS.layer;
  if (lists.spans.size > entries)
    reporter.abandon(
      START_OF_FILE,
      `a layer may have at most ${formatCount(entries)} entries, with braces expanded`,
    );
  for (const [index, when] of itemsOf(rules)
    .flatMap((rule) => textField(rule, 'when') ?? [])
    .entries()) {
    if (
      index >= conditions ||
      when.text.length > conditionLength ||
      /\b(all|exists(_one)?|filter|map)\b\s*(\(|\/\/)/.test(when.text)
    )
      reporter.error(
        when,
        `a layer may have ${conditions} conditions of up to ${conditionLength} characters, with no loop`,
      );
  }
}
