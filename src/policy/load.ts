import { readActions } from './actions.js';
import { builtInLists } from './built-in.js';
import { decode } from './decode.js';
import type { Diagnostic } from './diagnostics.js';
import { readEnvironment } from './environment.js';
import { LIMITS } from './limits.js';
import { ListReader } from './list-reader.js';
import type { Policy } from './model.js';
import { LoadAbandoned, Reporter, START_OF_FILE } from './reporter.js';
import { readMode, readRules } from './rule-reader.js';
import { readSecrets } from './secrets.js';
import { checkShape } from './shape.js';
import { readTags } from './tags.js';
import { checkUsage } from './usage-checks.js';
import { warnOfGaps } from './warnings.js';
import { field, itemsOf, parseYaml, textField, type YamlNode } from './yaml.js';

export interface LoadResult {
  /** Absent if any diagnostic is an error. */
  policy?: Policy;
  diagnostics: Diagnostic[];
  /** The decoded source, to which the diagnostics' positions refer. */
  text: string;
}

export const TOO_LARGE = `the policy is larger than ${LIMITS.fileBytes / 1024 / 1024} MiB`;

function readClassifier(root: YamlNode): Policy['classifier'] {
  const section = field(root, 'classifier');
  const mode = textField(section, 'mode')?.text ?? 'enforce';
  return {
    mode: mode === 'off' || mode === 'audit' ? mode : 'enforce',
    threshold: Number(textField(section, 'threshold')?.text ?? 0.9),
  };
}

async function readPolicy(reporter: Reporter): Promise<Policy> {
  const root = parseYaml(reporter);
  checkShape(root, reporter);
  const lists = new ListReader(reporter, builtInLists());
  lists.define(field(root, 'lists'));
  const tags = readTags(field(root, 'tags'), reporter);
  const ruleNodes = itemsOf(field(root, 'rules'));
  const conditions = ruleNodes.some((node) => textField(node, 'when'))
    ? await (await import('./condition.js')).ConditionCompiler.create()
    : undefined;
  const placed = readRules(ruleNodes, {
    reporter,
    lists,
    tags,
    conditions,
    defaultMode: readMode(root, 'enforce'),
  });
  const classifier = readClassifier(root);
  const environment = readEnvironment(field(root, 'environment'), reporter);
  const secrets = readSecrets(field(root, 'secrets'), { reporter, tags });
  const actions = await readActions(field(root, 'actions'), { reporter, tags });
  checkUsage(placed, lists, reporter);
  // A rule that could not be read would make these warnings wrong.
  if (!reporter.hasErrors) warnOfGaps(placed, reporter);
  const rules = placed.map(({ rule }) => rule);
  return { rules, lists: lists.lists, tags, classifier, environment, secrets, actions };
}

/** Reads and checks a policy. Whatever is wrong with it comes back as diagnostics, never as an exception. */
export async function loadPolicy(source: Uint8Array | string): Promise<LoadResult> {
  const tooLarge = Buffer.byteLength(source) > LIMITS.fileBytes;
  const { text, fault } = decode(tooLarge ? '' : source);
  const reporter = new Reporter(text);
  try {
    if (tooLarge)
      reporter.abandon(START_OF_FILE, TOO_LARGE, 'list directories and "*." names, not their members');
    if (fault)
      reporter.abandon({ start: fault.offset, end: fault.offset + 1 }, fault.message, 'save it as UTF-8');
    const policy = await readPolicy(reporter);
    if (!reporter.hasErrors) return { policy, diagnostics: reporter.diagnostics, text };
  } catch (error) {
    if (!(error instanceof LoadAbandoned)) throw error;
  }
  return { diagnostics: reporter.diagnostics, text };
}
