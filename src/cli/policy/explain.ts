import { existsSync } from 'node:fs';
import { homedir, hostname, userInfo } from 'node:os';
import { attempt } from '../../base/attempt.js';
import { fromBytes, toBytes } from '../../base/bytes.js';
import { didYouMean } from '../../base/did-you-mean.js';
import { builtInRules } from '../../compile/built-in-rules.js';
import { withLinks } from '../../compile/links.js';
import { surveyHost } from '../../core/survey/host.js';
import { findSettings } from '../../core/survey/moves.js';
import { isTrustRule } from '../../policy/catalogue.js';
import { printable, quote } from '../../policy/diagnostics.js';
import { evaluate, forbids, ruleApplies } from '../../policy/evaluate.js';
import { isKeptRule, layerKind } from '../../policy/layers.js';
import type { Facts, Policy, Rule, Verb } from '../../policy/model.js';
import { suggestVerb, VERBS } from '../../policy/read/sentence.js';
import { findTag, withImpliedTags } from '../../policy/tags.js';
import { accountOf } from '../../sys/accounts.js';
import type { Workspace } from '../../sys/git/workspace.js';
import { APPLIED_POLICY } from '../../sys/locations.js';
import { environmentOf } from '../../sys/process.js';
import { realPath } from '../../sys/real-path.js';
import { CommandError, EXIT } from '../exit.js';
import { readSettingsFile } from '../run/environment/settings-file.js';
import { chooseWorkspace } from '../workspace-option.js';
import { lapsesAt, withLikelyFacts } from './explain-lapses.js';
import { parseQuestion, type Question } from './explain-target.js';
import { DEFAULT_POLICY_PATH, readPolicyFile } from './file.js';
import { layersInForce } from './layers.js';

export interface ExplainOptions {
  policy?: string;
  as?: string | string[];
  workspace?: string;
  json?: boolean;
}

interface Found {
  rule: Rule;
  file: string;
  layer: 'machine' | 'user' | 'project';
}

type Action = Verb | 'resolve' | 'become';

function usageError(message: string): CommandError {
  return new CommandError(printable(message), EXIT.usage);
}

function parseAction(verb: string, target: string): Action {
  const written = verb.toLowerCase();
  if (written === 'become' && target.toLowerCase() === 'root') return written;
  const actions: Action[] = [...VERBS, 'resolve'];
  const action = actions.find((each) => each === written);
  if (!action)
    throw usageError(`unknown verb ${quote(verb)}; ${suggestVerb(written, [...actions, 'become root'])}`);
  return action;
}

function parseTag(written: string, { tags }: Policy): string {
  const tag = findTag(written, tags);
  if (!tag)
    throw usageError(`unknown tag ${quote(written)}; ${didYouMean(written, tags.keys(), 'the tags are')}`);
  return tag;
}

function factsOfCaller(rules: Rule[], tags: string[], { workspace = '' }: Workspace): Facts {
  const uid = process.getuid?.() ?? 0;
  // Naming groups takes the addon, which this command does not otherwise need.
  const needsGroups = rules.some(({ when }) => when?.uses?.includes('groups'));
  return {
    user: attempt(() => userInfo().username) ?? String(uid),
    uid,
    groups: needsGroups ? accountOf(uid).groups : [],
    hostname: hostname(),
    exe: '',
    argv: [],
    workspace: fromBytes(workspace),
    tags,
    source: 'declared',
  };
}

function rulesAgainst(
  { verb, target, unstored }: Question,
  policy: Policy,
  facts: Facts,
  workspace: Workspace,
): Rule[] {
  const ownHome = realPath(toBytes(homedir()));
  const start = { ...workspace, uid: facts.uid, home: ownHome, variables: environmentOf(process.pid) };
  const moves = findSettings(start).flatMap((setting) => setting.moves);
  const host = surveyHost(policy, [ownHome], moves);
  const places = { homes: host.homes, ownHome, ...workspace };
  const linked = withLinks(policy, host.links);
  const own = evaluate(
    linked,
    facts,
    places,
    verb,
    withLikelyFacts(target, verb, (each) => evaluate(linked, facts, places, 'read', each)),
  ).filter((rule) => !(unstored && rule.kind === 'access' && rule.outside));
  // agentguard's guards hold wherever a rule does, and only audit where every rule only audits.
  const modes = policy.rules.filter((rule) => ruleApplies(rule, facts)).map(({ mode }) => mode);
  const mode = modes.includes('enforce') ? 'enforce' : modes[0];
  const guard = builtInRules(host.ownFiles).guards.find((rule) => forbids(rule, verb, target, places));
  // Following a link can repeat a rule.
  const distinct = [...new Map(own.map((rule) => [`${rule.line}:${rule.column}`, rule])).values()];
  return guard && mode ? [...distinct, { ...guard, mode }] : distinct;
}

function describeRule({ rule, file, layer }: Found): string[] {
  const { id, tags, line, mode, because, ask } = rule;
  const notes = [
    isKeptRule(rule) ? `kept from an earlier ${file}` : `${file}:${line}`,
    ...(layer === 'machine' ? [] : [`the ${layer}'s layer`]),
    ...(mode === 'audit' ? ['audit only'] : []),
    ...(typeof ask === 'string' ? [`asks ${ask}`] : []),
  ];
  const place = tags.length > 0 ? ` (${notes.join(', ')})` : '';
  return [`  rule: ${id}${place}`, ...(because ? [`  because: ${because.replace(/\s+/g, ' ')}`] : [])];
}

/** The applied policy answers "why was this denied?". Where none is applied, ./policy.yaml does. */
function defaultPolicy(): string {
  if (!existsSync(APPLIED_POLICY)) return DEFAULT_POLICY_PATH;
  const draft = readSettingsFile(DEFAULT_POLICY_PATH);
  if (draft !== undefined && draft !== readSettingsFile(APPLIED_POLICY)) {
    process.stderr.write(
      `note: this is the applied policy's verdict; for ${DEFAULT_POLICY_PATH}, add --policy ${DEFAULT_POLICY_PATH}\n`,
    );
  }
  return APPLIED_POLICY;
}

export async function explain(verb: string, target: string, options: ExplainOptions = {}): Promise<number> {
  const action = parseAction(verb, target);
  const question = action === 'become' ? undefined : parseQuestion(action, target);
  const workspace = chooseWorkspace(options.workspace);
  const path = options.policy ?? defaultPolicy();
  const { policy } = await readPolicyFile(path, { warnings: false });
  const named = [options.as ?? 'agent'].flat().map((written) => parseTag(written, policy));
  const tags = [...new Set(named.flatMap((tag) => withImpliedTags(tag, policy.tags)))];
  const layers = path === APPLIED_POLICY ? await layersInForce(policy, workspace.workspace) : [];
  const sources = [
    { policy, file: path, layer: 'machine' as const },
    ...layers.map(({ layer, policy }) => ({ policy, file: fromBytes(layer.file), layer: layerKind(layer) })),
  ];
  const facts = factsOfCaller(
    sources.flatMap((each) => each.policy.rules),
    tags,
    workspace,
  );

  const covering = sources.flatMap(({ policy: own, file, layer }): Found[] => {
    const against = question
      ? rulesAgainst(question, own, facts, workspace)
      : own.rules.filter((rule) => rule.kind === 'become-root' && ruleApplies(rule, facts));
    // The guards are reported once, with the machine's rules.
    return against.flatMap((rule) =>
      layer === 'machine' || rule.tags.length > 0 ? { rule, file, layer } : [],
    );
  });
  const trust =
    question && covering.some(({ rule }) => isTrustRule(rule))
      ? await (await import('./explain-trust.js')).trustIn(question.target)
      : undefined;
  const found = covering.filter(({ rule }) => !(trust?.cleared && isTrustRule(rule)));
  const rules = found.map(({ rule }) => rule);
  const enforcing = rules.filter(({ mode }) => mode === 'enforce');
  const enforced = enforcing.find(({ ask }) => !ask) ?? enforcing[0];
  const asks = enforced?.ask !== undefined;
  const deciding = enforced ?? rules[0];
  const verdict = enforced ? 'denied' : deciding ? 'would-deny' : 'allowed';
  const shown = question?.shown ?? 'root';

  if (options.json) {
    const summary = {
      verdict,
      action,
      target: shown,
      rule: deciding?.id ?? null,
      because: deciding?.because ?? null,
    };
    const details = {
      asks,
      rules: found.map(({ rule: { id, mode, ask }, layer }) => ({ id, mode, ask, layer })),
      tags,
      trust: trust?.note,
      workspace: facts.workspace || null,
      policy: path,
    };
    console.log(JSON.stringify({ ...summary, ...details }));
  } else {
    const lines = [`${verdict}: ${action} ${shown}`, ...found.flatMap(describeRule)];
    if (asks) lines.push('  a person can approve it; "agentguard approvals" lists what is approved already');
    if (!deciding) lines.push(`  no rule for ${tags.join(' or ')} forbids it (${path})`);
    if (question)
      lines.push(...lapsesAt(rules, question, workspace).map((means) => `  allowed where ${means}`));
    if (trust) lines.push(`  ${trust.note}`);
    if (question?.local && rules.some((rule) => rule.kind === 'access' && rule.outside)) {
      lines.push(
        '  under "connect outside", a neighbourhood still reaches the servers that it starts itself',
      );
    }
    console.log(lines.map(printable).join('\n'));
  }
  return enforced ? EXIT.no : EXIT.yes;
}
