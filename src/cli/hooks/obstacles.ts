/** The settings that keep a harness from running an installed hook, for a session started in this directory. */
import { readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { parse as parseJson } from 'jsonc-parser';
import { parse as parseToml } from 'smol-toml';
import { attempt } from '../../base/attempt.js';
import { fromBytes, toBytes } from '../../base/bytes.js';
import { isWithin, realPath } from '../../sys/real-path.js';

/** Given the file that holds the hook, returns a sentence for each obstacle. */
export type ObstacleFinder = (hookFile: string, command: string) => string[];

function contentsOf(file: string): unknown {
  return attempt(() => (file.endsWith('.toml') ? parseToml : parseJson)(readFileSync(file, 'utf8')));
}

/** Returns the key's value in the first of the files that sets it. The files come in order of precedence. */
function setting(files: string[], key: string): { file: string; value: unknown } | undefined {
  const valueIn = (file: string): unknown =>
    key.split('.').reduce((table, name) => (table as Record<string, unknown>)?.[name], contentsOf(file));
  return files.map((file) => ({ file, value: valueIn(file) })).find(({ value }) => value !== undefined);
}

function ifSet(files: string[], key: string, disabling: boolean): string[] {
  const found = setting(files, key);
  return found?.value === disabling ? [`${found.file} sets ${key} to ${disabling}`] : [];
}

const inProject = (name: string): string => join(process.cwd(), name);

export const claudeObstacles: ObstacleFinder = (hookFile) => {
  const managed = '/etc/claude-code/managed-settings.json';
  const project = ['.claude/settings.local.json', '.claude/settings.json'].map(inProject);
  return [
    ...ifSet([managed, ...project, hookFile], 'disableAllHooks', true),
    ...ifSet([managed], 'allowManagedHooksOnly', true),
  ];
};

export const codexObstacles: ObstacleFinder = (hookFile) => {
  const required = '/etc/codex/requirements.toml';
  const files = [
    required,
    '/etc/codex/managed_config.toml',
    inProject('.codex/config.toml'),
    join(dirname(hookFile), 'config.toml'),
    '/etc/codex/config.toml',
  ];
  const key = setting(files, 'features.hooks') ? 'features.hooks' : 'features.codex_hooks';
  return [...ifSet(files, key, false), ...ifSet([required], 'allow_managed_hooks_only', true)];
};

/** As in Gemini CLI, the longest rule that covers the directory decides. */
function geminiTrustsHere(hookFile: string, files: string[]): boolean {
  const { GEMINI_CLI_TRUST_WORKSPACE: forced, GEMINI_CLI_TRUSTED_FOLDERS_PATH: moved } = process.env;
  if (forced === 'true' || forced === 'false') return forced === 'true';
  if (setting(files, 'security.folderTrust.enabled')?.value === false) return true;
  const real = (path: string): string => fromBytes(realPath(toBytes(path)));
  const [rule] = Object.entries(contentsOf(moved || join(dirname(hookFile), 'trustedFolders.json')) ?? {})
    .filter(([path]) => path.startsWith('/'))
    .filter(([path, level]) => isWithin(process.cwd(), real(level === 'TRUST_PARENT' ? dirname(path) : path)))
    .sort(([one], [other]) => other.length - one.length);
  return rule !== undefined && rule[1] !== 'DO_NOT_TRUST';
}

export const geminiObstacles: ObstacleFinder = (hookFile, command) => {
  const [system, defaults] = ['/etc/gemini-cli/settings.json', '/etc/gemini-cli/system-defaults.json'];
  const isTrusted = geminiTrustsHere(hookFile, [system, hookFile, defaults]);
  const files = [system, ...(isTrusted ? [inProject('.gemini/settings.json')] : []), hookFile, defaults];
  const disabling = files.filter((file) =>
    [setting([file], 'hooksConfig.disabled')?.value].flat().includes(command),
  );
  return [
    ...ifSet(files, 'hooksConfig.enabled', false),
    ...[...new Set(disabling)].map((file) => `${file} lists it in hooksConfig.disabled`),
    ...(isTrusted ? [] : [`it runs hooks only in folders that it trusts, and not in ${process.cwd()}`]),
  ];
};
