/** Checks keys and kinds of value against the JSON Schema. Later stages skip what has the wrong shape. */
import { existsSync } from 'node:fs';
import { createRequire } from 'node:module';
import type { ErrorObject, ValidateFunction } from 'ajv';
import { didYouMean, nearest } from '../base/did-you-mean.js';
import { quote } from './diagnostics.js';
import type { Reporter, Span } from './read/reporter.js';
import { field, type YamlNode } from './read/yaml.js';

const require = createRequire(import.meta.url);
const NUMERIC_POINTERS = [
  '/version',
  '/revision',
  '/classifier/threshold',
  ...['agent', 'browser', 'dev tool'].map((tag) => `/classifier/thresholds/${tag}`),
];
const SENTENCE = /\s(may\s+(not|only)|must\s+(ask|not)|cannot|can.t)\s/i;
const KIND_NAMES: Record<string, string> = {
  string: 'text',
  text: 'text',
  number: 'a number',
  integer: 'a whole number',
  array: 'a list',
  sequence: 'a list',
  object: 'a mapping',
  mapping: 'a mapping',
};

/** The build puts a precompiled validator beside this module. Unbuilt sources compile their own. */
function loadValidator(): ValidateFunction {
  if (existsSync(new URL('./schema-validator.cjs', import.meta.url)))
    return require('./schema-validator.cjs');
  return require('../../scripts/build-schema.js').compileSchema().validate;
}

let validate: ValidateFunction | undefined;

function toPlain(node: YamlNode, pointer: string): unknown {
  if (node.kind === 'text') {
    return NUMERIC_POINTERS.includes(pointer) && /^(\d+\.?\d*|\.\d+)$/.test(node.text)
      ? +node.text
      : node.text;
  }
  if (node.kind === 'sequence') return node.items.map((item) => toPlain(item, '-'));
  if (node.kind !== 'mapping') return null;
  return Object.fromEntries(
    [...node.pairs].map(([key, { value }]) => [key, toPlain(value, `${pointer}/${key}`)]),
  );
}

function locate(root: YamlNode, pointer: string): { node: YamlNode; label: string } {
  let node = root;
  let label = 'the policy';
  for (const escaped of pointer.split('/').slice(1)) {
    const step = escaped.replaceAll('~1', '/').replaceAll('~0', '~');
    label = node.kind === 'sequence' ? `an item of ${label}` : quote(step);
    node = (node.kind === 'sequence' ? node.items[Number(step)] : field(node, step)) ?? node;
  }
  return { node, label };
}

function reportWrongKind(error: ErrorObject, node: YamlNode, label: string, reporter: Reporter): void {
  const example = error.parentSchema?.examples?.[0];
  let suggestion = example === undefined ? undefined : `for example: ${JSON.stringify(example)}`;
  if (error.instancePath === '')
    suggestion = 'start with a line "rules:", and put each rule below it after "- "';
  if (node.kind === 'empty') {
    const remedy = error.instancePath === '/rules' ? 'add a rule, or write "rules: []"' : suggestion;
    reporter.error(node, `${label} has no value`, remedy ?? 'fill it in or remove it');
    return;
  }
  const kinds = [error.params.type].flat().flatMap((type: string) => KIND_NAMES[type] ?? []);
  if (error.params.type === 'string' && node.kind !== 'text') {
    suggestion = 'YAML gives brackets, braces and ": " a meaning; if this is one value, put it in quotes';
  }
  reporter.error(node, `${label} must be ${kinds.join(' or ')}, not ${KIND_NAMES[node.kind]}`, suggestion);
}

function reportUnknownKey(error: ErrorObject, node: YamlNode, reporter: Reporter): void {
  const name: string = error.params.additionalProperty;
  const key: Span = (node.kind === 'mapping' && node.pairs.get(name)?.key) || node;
  if (/^\/secrets\/[^/]*$/.test(error.instancePath) && /^(value|secret|token|password|command)$/.test(name)) {
    const suggestion = 'every user can read it; remove this, and run "sudo agentguard secret add NAME"';
    reporter.error(key, "a secret's value does not come from the policy", suggestion);
  } else if (SENTENCE.test(name)) {
    const suggestion =
      'write "- rule: SENTENCE" with other keys below it, or the sentence alone with no ": "';
    reporter.error(key, 'a colon makes YAML read this sentence as a key', suggestion);
  } else {
    const known = Object.keys(error.parentSchema?.properties ?? {});
    reporter.error(key, `unknown key ${quote(name)}`, didYouMean(name, known, 'the keys here are'));
  }
}

function reportMissingKey(error: ErrorObject, node: YamlNode, label: string, reporter: Reporter): void {
  const name: string = error.params.missingProperty;
  const present = node.kind === 'mapping' ? [...node.pairs.keys()] : [];
  const unknown = present.filter((key) => !Object.hasOwn(error.parentSchema?.properties ?? {}, key));
  // The unknown key is the fault, and has its own message.
  if (unknown.some((key) => nearest(key, [name]) || SENTENCE.test(key))) return;
  const span = { start: node.start, end: node.start + (present[0]?.length ?? 1) };
  const example = JSON.stringify(error.parentSchema?.properties?.[name]?.examples?.[0]);
  reporter.error(span, `${label} has no "${name}"`, `add it, for example: ${name}: ${example}`);
}

function report(error: ErrorObject, root: YamlNode, reporter: Reporter): void {
  const { node, label } = locate(root, error.instancePath);
  if (node.kind === 'broken') return;
  const written = node.kind === 'text' ? node.text : '';
  if (error.keyword === 'type') reportWrongKind(error, node, label, reporter);
  else if (error.keyword === 'additionalProperties') reportUnknownKey(error, node, reporter);
  else if (error.keyword === 'required') reportMissingKey(error, node, label, reporter);
  else if (error.keyword === 'enum') {
    const allowed = error.params.allowedValues.map(String);
    const message = `${label} cannot be ${written ? quote(written) : (KIND_NAMES[node.kind] ?? 'empty')}`;
    reporter.error(node, message, didYouMean(written, allowed, 'this release takes:'));
  } else {
    const example = JSON.stringify(error.parentSchema?.examples?.[0]);
    reporter.error(node, `${label} ${error.message}`, example && `for example: ${example}`);
  }
}

/** Without `needsRules`, the file may lack that key, or be empty. */
export function checkShape(root: YamlNode, reporter: Reporter, { needsRules = true } = {}): void {
  validate ??= loadValidator();
  if ((!needsRules && root.kind === 'empty') || validate(toPlain(root, ''))) return;
  for (const error of validate.errors ?? [])
    if (needsRules || error.params.missingProperty !== 'rules') report(error, root, reporter);
}
