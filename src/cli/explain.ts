import { spawnSync } from 'node:child_process';
import { homedir, hostname } from 'node:os';
import { builtInRules } from '../compile/built-in-rules.js';
import { withLinks } from '../compile/links.js';
import { realPath } from '../host/real-path.js';
import { surveyHost } from '../host/survey.js';
import type { Workspace } from '../host/workspace.js';
import { fromBytes, toBytes } from '../policy/bytes.js';
import { isTrustRule } from '../policy/catalogue.js';
import { printable, quote } from '../policy/diagnostics.js';
import { evaluate, forbids, ruleApplies } from '../policy/evaluate.js';
import type { Facts, Policy, Rule, Verb } from '../policy/model.js';
import { suggestVerb, VERBS } from '../policy/sentence.js';
import { didYouMean } from '../policy/suggest.js';
import { findTag } from '../policy/tags.js';
import { CommandError, EXIT } from './exit.js';
import { parseQuestion, type Question } from './explain-target.js';
import { DEFAULT_POLICY_PATH, readPolicyFile } from './policy-file.js';
import { chooseWorkspace } from './workspace-option.js';

export interface ExplainOptions {
  policy?: string;
  as?: string | string[];
  workspace?: string;
  json?: boolean;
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

function factsOfCaller(policy: Policy, tags: string[], { workspace = '' }: Workspace): Facts {
  // Node cannot name groups. Only a condition needs the names, so only then is `id` asked.
  const asks = policy.rules.some(({ when }) => when);
  const id = (flag: string) => (asks && spawnSync('id', [flag], { encoding: 'utf8' }).stdout?.trim()) || '';
  return {
    user: id('-un'),
    uid: process.getuid?.() ?? 0,
    groups: id('-Gn').split(' '),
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
  const host = surveyHost(policy, [ownHome]);
  const places = { homes: host.homes, ownHome, ...workspace };
  const own = evaluate(withLinks(policy, host.links), facts, places, verb, target).filter(
    (rule) => !(unstored && rule.kind === 'access' && rule.outside),
  );
  // agentguard's guards hold wherever a rule does, and only audit where every rule only audits.
  const modes = policy.rules.filter((rule) => ruleApplies(rule, facts)).map(({ mode }) => mode);
  const mode = modes.includes('enforce') ? 'enforce' : modes[0];
  const guard = builtInRules(host.ownFiles).guards.find((rule) => forbids(rule, verb, target, places));
  // Following a link can repeat a rule.
  const distinct = [...new Map(own.map((rule) => [`${rule.line}:${rule.column}`, rule])).values()];
  return guard && mode ? [...distinct, { ...guard, mode }] : distinct;
}

function describeRule({ id, tags, line, mode, because }: Rule, path: string): string[] {
  const place = tags.length > 0 ? ` (${path}:${line}${mode === 'audit' ? ', audit only' : ''})` : '';
  return [`  rule: ${id}${place}`, ...(because ? [`  because: ${because.replace(/\s+/g, ' ')}`] : [])];
}

export async function explain(verb: string, target: string, options: ExplainOptions = {}): Promise<number> {
  const action = parseAction(verb, target);
  const question = action === 'become' ? undefined : parseQuestion(action, target);
  const workspace = chooseWorkspace(options.workspace);
  const path = options.policy ?? DEFAULT_POLICY_PATH;
  const { policy } = await readPolicyFile(path, { warnings: false });
  const tags = [options.as ?? 'agent'].flat().map((written) => parseTag(written, policy));
  const facts = factsOfCaller(policy, tags, workspace);

  const covering = question
    ? rulesAgainst(question, policy, facts, workspace)
    : policy.rules.filter((rule) => rule.kind === 'become-root' && ruleApplies(rule, facts));
  const trust =
    question && covering.some(isTrustRule)
      ? await (await import('./explain-trust.js')).trustIn(question.target)
      : undefined;
  const rules = covering.filter((rule) => !(trust?.cleared && isTrustRule(rule)));
  const enforced = rules.find(({ mode }) => mode === 'enforce');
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
      rules: rules.map(({ id, mode }) => ({ id, mode })),
      tags,
      trust: trust?.note,
      workspace: facts.workspace || null,
    };
    console.log(JSON.stringify({ ...summary, ...details }));
  } else {
    const lines = [`${verdict}: ${action} ${shown}`, ...rules.flatMap((rule) => describeRule(rule, path))];
    if (!deciding) lines.push(`  no rule for ${tags.join(' or ')} forbids it`);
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
