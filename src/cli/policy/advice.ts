/** Finds what a valid policy leaves open: missing starter rules, and tokens that agents can read. */
import { homedir } from 'node:os';
import { join } from 'node:path';
import { attempt } from '../../base/attempt.js';
import { type Bytes, fromBytes, toBytes } from '../../base/bytes.js';
import type { KernelStatus } from '../../kernel/caller.js';
import { closesCredentialFiles, forbidsList, holdsList } from '../../policy/catalogue.js';
import type { Diagnostic } from '../../policy/diagnostics.js';
import { forbids } from '../../policy/evaluate.js';
import { entriesOf } from '../../policy/members.js';
import type { Entry, Places, Policy, Rule, Verb } from '../../policy/model.js';
import { loadPolicy } from '../../policy/read/load.js';
import { findWorkspace } from '../../sys/git/workspace.js';
import { APPLIED_POLICY } from '../../sys/locations.js';
import { hasUrlCredentials, textHoldsSecret } from '../../sys/secret-detection.js';
import { readSettingsFile } from '../run/environment/settings-file.js';

export interface Advice {
  /** Lines to add under `rules`. */
  missingRules: string[];
  /** Lists to add under `allowlist`. */
  missingEntries: string[];
  /** `excepted`: the policy lifts its rule from the file. `git`: git cannot work without reading it. */
  readableTokens?: { file: string; reason: 'excepted' | 'git' }[];
  /** Rules and entries of the applied policy that protect nothing. */
  idleRules?: Diagnostic[];
}

/** The oldest starter policy's rules. A policy with most of them is taken to be based on it. */
const STARTER_RULES: [Verb, string][] = [
  ['read', 'credential files'],
  ['write', 'credential files'],
  ['write', 'startup files'],
  ['write', 'agent config'],
  ['read', 'untrusted config'],
  ['connect', 'control sockets'],
];
const MOST_STARTER_RULES = 4;
const PERSONAL_FILES = 'personal files';
const ASK_TO_WRITE =
  '{ rule: agents must ask to write outside the workspace, except: [temp files, tool caches, tool directories, agent state, ~/.ssh] }';
const EDITOR_LINK = 'editor link';

/** Returns the starter's lines that the policy lacks. An audit rule or one with `when` counts as present. */
export function missingLines(policy: Policy): Pick<Advice, 'missingRules' | 'missingEntries'> {
  const rules = policy.rules.filter(({ tags }) => tags.includes('agent'));
  const shared = STARTER_RULES.filter(([verb, list]) => rules.some((rule) => forbidsList(rule, verb, list)));
  if (shared.length < MOST_STARTER_RULES) return { missingRules: [], missingEntries: [] };
  const limitsWrites = (rule: Rule): boolean =>
    forbidsList(rule, 'write', PERSONAL_FILES) ||
    (rule.kind === 'access' && rule.outside && rule.verbs.includes('write'));
  const missingRules = [
    ...(rules.some(({ kind }) => kind === 'become-root') ? [] : ['agents must ask to use sudo']),
    ...(rules.some(limitsWrites) ? [] : [ASK_TO_WRITE]),
  ];
  const allowlist = policy.lists.get('allowlist');
  return {
    missingRules,
    missingEntries: allowlist && !holdsList(allowlist, EDITOR_LINK) ? [EDITOR_LINK] : [],
  };
}

/** The one path that an entry names, if it has no wildcard. */
function pathOf(entry: Entry, { ownHome, workspace }: Places): Bytes[] {
  if (entry.kind !== 'path') return [];
  const start = { root: '/', home: ownHome, workspace, abstract: undefined }[entry.anchor];
  const names = entry.segments.flatMap((segment) =>
    segment.kind === 'name' && segment.tokens.every(({ kind }) => kind === 'text')
      ? segment.tokens.map((token) => (token.kind === 'text' ? token.text : '')).join('')
      : [],
  );
  return start !== undefined && names.length === entry.segments.length ? [join(start, ...names)] : [];
}

function gitConfigHoldsToken(text: string): boolean {
  return hasUrlCredentials(text) || /^\s*extraheader\s*=.*(authorization|token)/im.test(text);
}

/** Returns the names of files with a token that agents may read. It reads with the caller's rights. */
export function readableTokens(policy: Policy, places: Places): NonNullable<Advice['readableTokens']> {
  const rules = policy.rules
    .filter((rule) => rule.kind === 'access')
    .filter(({ tags }) => tags.includes('agent'));
  const closing = rules.filter(closesCredentialFiles);
  if (closing.length === 0) return [];
  const readable = (paths: Bytes[], holdsToken: (text: string) => boolean): string[] =>
    [...new Set(paths)]
      .filter((path) => !rules.some((rule) => forbids(rule, 'read', { kind: 'path', paths: [path] }, places)))
      .map(fromBytes)
      .filter((file) => holdsToken(readSettingsFile(file) ?? ''));

  const { ownHome, workspace, gitDirectory = workspace && join(workspace, '.git') } = places;
  const excepted = entriesOf(closing.flatMap(({ except }) => except)).flatMap((entry) =>
    pathOf(entry, places),
  );
  const gitConfigs = [
    ...(gitDirectory ? [join(gitDirectory, 'config')] : []),
    ...(ownHome ? [join(ownHome, '.gitconfig'), join(ownHome, '.config/git/config')] : []),
  ];
  return [
    ...readable(excepted, textHoldsSecret).map((file) => ({ file, reason: 'excepted' as const })),
    ...readable(gitConfigs, gitConfigHoldsToken).map((file) => ({ file, reason: 'git' as const })),
  ];
}

/** Returns no advice to a tagged caller, so that an agent is not told where the tokens are. */
export async function adviseOnAppliedPolicy({ applied, callerTagged }: KernelStatus): Promise<Advice> {
  const text = applied && !callerTagged ? readSettingsFile(APPLIED_POLICY) : undefined;
  const { policy, diagnostics = [] } =
    text === undefined ? {} : await loadPolicy(text, { keepIdleRules: true });
  if (!policy) return { missingRules: [], missingEntries: [], readableTokens: [], idleRules: [] };
  const places = {
    homes: [],
    ownHome: attempt(() => toBytes(homedir())),
    ...attempt(() => findWorkspace('.')),
  };
  return {
    ...missingLines(policy),
    readableTokens: readableTokens(policy, places),
    idleRules: diagnostics.filter(({ idle }) => idle),
  };
}

export function adviceLines({
  missingRules,
  missingEntries,
  readableTokens = [],
  idleRules = [],
}: Advice): string[] {
  return [
    ...idleRules.flatMap(({ line, message, suggestion }) => [
      `Warning: line ${line} of ${APPLIED_POLICY} protects nothing: ${message}`,
      `  help: ${suggestion}`,
    ]),
    ...(missingRules.length > 0
      ? ['The starter policy also has these rules. To get one, add its line under "rules:".']
      : []),
    ...missingRules.map((sentence) => `  - ${sentence}`),
    ...missingEntries.flatMap((name) => [
      'The starter policy also allows this. To get it, add its line under "allowlist:".',
      `    - ${name}`,
    ]),
    ...readableTokens.map(({ file, reason }) =>
      reason === 'git'
        ? `Agents can read a token in ${file}, since git needs that file. Move the token to a credential helper.`
        : `Agents can read a token in ${file}, since the policy excepts that file. Remove the exception, or the token.`,
    ),
  ];
}
