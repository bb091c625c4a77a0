import { resolve } from 'node:path';
import { CompileError, compilePolicy } from '../../compile/compile.js';
import { compileMatches, matchesWithLinks } from '../../compile/matches.js';
import { hostWithoutUsers } from '../../core/survey/host.js';
import { starterPolicy } from '../../policy/built-in.js';
import { type Diagnostic, printable, quote } from '../../policy/diagnostics.js';
import { isLayerFile } from '../../policy/layers.js';
import { entriesOfMatches, tagsWithRules } from '../../policy/match.js';
import { entriesOf } from '../../policy/members.js';
import type { EntryList, Policy } from '../../policy/model.js';
import { type LoadResult, loadPolicy } from '../../policy/read/load.js';
import { runTests } from '../../policy/run-tests.js';
import { findProgram } from '../../sys/find-program.js';
import { APPLIED_POLICY } from '../../sys/locations.js';
import { CommandError, EXIT } from '../exit.js';
import { countOf } from '../output.js';
import { readSettingsFile } from '../run/environment/settings-file.js';
import { adviceLines, missingLines } from './advice.js';
import { DEFAULT_POLICY_PATH, invalidPolicy, printDiagnostics, readPolicyBytes } from './file.js';

/** What keeps the policy from fitting the kernel's tables, if anything does. */
function compileErrors(policy: Policy, asLayer: boolean): Diagnostic[] {
  try {
    const host = hostWithoutUsers(policy);
    compilePolicy(policy, host);
    // The built-in matches alone are known to fit. Assume that every named user exists: the worst case.
    if (!asLayer && entriesOfMatches(policy).length > 0)
      compileMatches(matchesWithLinks(policy, tagsWithRules(policy), host.links), host.homes, () => 0);
    return [];
  } catch (error) {
    if (!(error instanceof CompileError)) throw error;
    const { line = 1, column = 1, sentence = ' ' } = error.culprit.rule ?? {};
    return [{ severity: 'error', message: error.message, line, column, length: sentence.length }];
  }
}

/** Warns of each program that a rule names and that this machine seems to lack. */
function unknownPrograms({ rules }: Policy): Diagnostic[] {
  return rules.flatMap((rule) => {
    const lists = new Set<EntryList>();
    if (rule.kind === 'access') entriesOf([rule.object], lists);
    const { line, column, sentence } = rule;
    return [...lists]
      .flatMap(({ programs = [] }) => programs.filter((name) => !findProgram(name)))
      .map((name) => ({
        severity: 'warning',
        message: `there is no program named ${quote(name)} on PATH`,
        suggestion: 'check its spelling; the rule holds for any program that gets this name',
        line,
        column,
        length: sentence.length,
      }));
  });
}

/** A layer can name the tags of the applied policy. */
async function machineTags(): Promise<Pick<Policy, 'tags'>> {
  const { policy } = await loadPolicy(readSettingsFile(APPLIED_POLICY) ?? '', { keepIdleRules: true });
  return policy ?? ((await loadPolicy(starterPolicy())).policy as Policy);
}

/** The policy is absent unless it both loads and compiles. Its failed tests are among the diagnostics too. */
export async function checkPolicyFile(
  path: string,
  { asLayer = false } = {},
): Promise<LoadResult & { bytes: Buffer; failedTests: number }> {
  const layerOf = asLayer ? await machineTags() : undefined;
  const bytes = await readPolicyBytes(path);
  const { policy, text, diagnostics } = await loadPolicy(bytes, { layerOf });
  const errors = policy ? compileErrors(policy, asLayer) : [];
  if (!policy || errors.length > 0)
    return { bytes, text, diagnostics: [...diagnostics, ...errors], failedTests: 0 };
  const failures = runTests(policy);
  return {
    policy,
    bytes,
    text,
    diagnostics: [...diagnostics, ...unknownPrograms(policy), ...failures],
    failedTests: failures.length,
  };
}

export function failingPolicy(path: string, failedTests: number): CommandError {
  return new CommandError(`${printable(path)} fails ${failedTests} of its tests`, EXIT.no);
}

export async function check(
  path = DEFAULT_POLICY_PATH,
  { json = false }: { json?: boolean } = {},
): Promise<number> {
  const asLayer = isLayerFile(resolve(path));
  const { policy, text, diagnostics, failedTests } = await checkPolicyFile(path, { asLayer });
  const valid = policy !== undefined;
  const rules = policy?.rules.length;
  const tests = policy?.tests.length;
  const advice = policy && !asLayer ? missingLines(policy) : { missingRules: [], missingEntries: [] };
  if (json) {
    const placed = diagnostics.map((diagnostic) => ({ file: path, ...diagnostic }));
    console.log(
      JSON.stringify({ file: path, valid, rules, tests, failedTests, diagnostics: placed, ...advice }),
    );
    if (!valid) return EXIT.usage;
    return failedTests > 0 ? EXIT.no : EXIT.yes;
  }
  printDiagnostics(path, text, diagnostics);
  if (!valid) throw invalidPolicy(path, diagnostics);
  if (failedTests > 0) throw failingPolicy(path, failedTests);
  const counts = [
    countOf(rules ?? 0, 'rule'),
    ...(tests ? [`${countOf(tests, 'test')} passed`] : []),
    countOf(diagnostics.length, 'warning'),
  ];
  console.log(`${printable(path)} is valid: ${counts.join(', ')}`);
  for (const line of adviceLines(advice)) console.log(line);
  return EXIT.yes;
}
