import { decode } from '../../base/decode.js';
import { builtInLists } from '../built-in.js';
import type { Diagnostic } from '../diagnostics.js';
import { readEnvironment } from '../environment.js';
import { readActions } from '../grants/actions.js';
import { readSecrets } from '../grants/secrets.js';
import { LIMITS } from '../limits.js';
import type { Policy } from '../model.js';
import { checkShape } from '../shape.js';
import { readTags } from '../tags.js';
import { readAllow, readTests } from './acts-reader.js';
import { checkIdleRules } from './idle-rules.js';
import { checkLayerSize, checkSections } from './layer-checks.js';
import { ListReader } from './list-reader.js';
import { LoadAbandoned, Reporter, START_OF_FILE } from './reporter.js';
import { readMode, readRules } from './rule-reader.js';
import { checkUsage } from './usage-checks.js';
import { warnOfGaps } from './warnings.js';
import { field, itemsOf, parseYaml, textField, type YamlNode } from './yaml.js';
import { explainOddSpace } from './yaml-syntax.js';

export interface LoadResult {
  /** Absent if any diagnostic is an error. */
  policy?: Policy;
  diagnostics: Diagnostic[];
  /** The decoded source, to which the diagnostics' positions refer. */
  text: string;
}

export interface LoadOptions {
  /** Makes a rule that protects nothing a warning. An earlier release may have stored a policy with one. */
  keepIdleRules?: boolean;
  /** Reads a user's or a project's file, which can name the tags of the machine's policy. */
  layerOf?: Pick<Policy, 'tags'>;
}

export const TOO_LARGE = `the policy is larger than ${LIMITS.fileBytes / 1024 / 1024} MiB`;
export const LAYER_TOO_LARGE = `a layer may be at most ${LIMITS.layer.fileBytes / 1024} KiB`;

export const DEFAULT_THRESHOLDS = { agent: 0.93, browser: 0.9, 'dev tool': 0.6 };

function readClassifier(root: YamlNode): Policy['classifier'] {
  const section = field(root, 'classifier');
  const mode = textField(section, 'mode')?.text ?? 'enforce';
  const forAll = textField(section, 'threshold')?.text;
  const thresholds = Object.entries(DEFAULT_THRESHOLDS).map(([tag, byDefault]) => [
    tag,
    Number(textField(field(section, 'thresholds'), tag)?.text ?? forAll ?? byDefault),
  ]);
  return {
    mode: mode === 'off' || mode === 'audit' ? mode : 'enforce',
    threshold: Number(forAll ?? DEFAULT_THRESHOLDS.agent),
    thresholds: Object.fromEntries(thresholds),
  };
}

async function readPolicy(reporter: Reporter, layerOf: LoadOptions['layerOf']): Promise<Policy> {
  const root = parseYaml(reporter, layerOf && { noun: 'policy' });
  checkSections(root, layerOf !== undefined, reporter);
  checkShape(root, reporter, { needsRules: !layerOf });
  const lists = new ListReader(reporter, builtInLists());
  lists.define(field(root, 'lists'));
  const tags = layerOf?.tags ?? readTags(field(root, 'tags'), reporter);
  const ruleNodes = itemsOf(field(root, 'rules'));
  const conditions = ruleNodes.some((node) => textField(node, 'when'))
    ? await (await import('../condition.js')).ConditionCompiler.create()
    : undefined;
  const context = { reporter, lists, tags, conditions, defaultMode: readMode(root, 'enforce') };
  const placed = readRules(ruleNodes, context);
  if (layerOf) checkLayerSize(field(root, 'rules'), lists, reporter);
  const tests = readTests(field(root, 'tests'), context);
  const allow = readAllow(layerOf && field(root, 'allow'), reporter);
  const classifier = readClassifier(root);
  const rules = placed.map(({ rule }) => rule);
  const environment = readEnvironment(field(root, 'environment'), reporter, rules);
  const secrets = readSecrets(field(root, 'secrets'), { reporter, tags });
  const actions = await readActions(field(root, 'actions'), { reporter, tags });
  checkUsage(placed, lists, reporter);
  // A rule that could not be read would make these two wrong.
  if (!reporter.hasErrors) checkIdleRules(placed, lists, reporter);
  if (!reporter.hasErrors) warnOfGaps(placed, tags, reporter, { isLayer: layerOf !== undefined });
  const revision = Number(textField(root, 'revision')?.text) || undefined;
  return {
    revision,
    rules,
    tests,
    allow,
    lists: lists.lists,
    tags,
    classifier,
    environment,
    secrets,
    actions,
  };
}

/** Reads and checks a policy. Whatever is wrong with it comes back as diagnostics, never as an exception. */
export async function loadPolicy(
  source: Uint8Array | string,
  { keepIdleRules, layerOf }: LoadOptions = {},
): Promise<LoadResult> {
  const tooLarge = Buffer.byteLength(source) > (layerOf ? LIMITS.layer : LIMITS).fileBytes;
  const { text, fault } = decode(tooLarge ? '' : source);
  const reporter = new Reporter(text, keepIdleRules);
  try {
    if (tooLarge)
      reporter.abandon(
        START_OF_FILE,
        layerOf ? LAYER_TOO_LARGE : TOO_LARGE,
        'list directories and "*." names, not their members',
      );
    if (fault)
      reporter.abandon({ start: fault.offset, end: fault.offset + 1 }, fault.message, 'save it as UTF-8');
    const policy = await readPolicy(reporter, layerOf);
    if (!reporter.hasErrors) return { policy, diagnostics: reporter.diagnostics, text };
  } catch (error) {
    if (!(error instanceof LoadAbandoned)) throw error;
  }
  // YAML takes an odd space for a letter, and the errors that follow from that point elsewhere.
  const oddSpace = fault ? undefined : explainOddSpace(text);
  if (!oddSpace) return { diagnostics: reporter.diagnostics, text };
  const alone = new Reporter(text);
  alone.error(oddSpace.span, oddSpace.message, oddSpace.suggestion);
  return { diagnostics: alone.diagnostics, text };
}
