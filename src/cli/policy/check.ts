import { CompileError, compilePolicy } from '../../compile/compile.js';
import { compileMatches, matchesWithLinks } from '../../compile/matches.js';
import { hostWithoutUsers } from '../../core/survey/host.js';
import { type Diagnostic, printable } from '../../policy/diagnostics.js';
import { entriesOfMatches, tagsWithRules } from '../../policy/match.js';
import type { Policy } from '../../policy/model.js';
import { type LoadResult, loadPolicy } from '../../policy/read/load.js';
import { EXIT } from '../exit.js';
import { countOf } from '../output.js';
import { adviceLines, missingLines } from './advice.js';
import { DEFAULT_POLICY_PATH, invalidPolicy, printDiagnostics, readPolicyBytes } from './file.js';

/** What keeps the policy from fitting the kernel's tables, if anything does. */
function compileErrors(policy: Policy): Diagnostic[] {
  try {
    const host = hostWithoutUsers(policy);
    compilePolicy(policy, host);
    // The built-in matches alone are known to fit. Assume that every named user exists: the worst case.
    if (entriesOfMatches(policy).length > 0)
      compileMatches(matchesWithLinks(policy, tagsWithRules(policy), host.links), host.homes, () => 0);
    return [];
  } catch (error) {
    if (!(error instanceof CompileError)) throw error;
    const { line = 1, column = 1, sentence = ' ' } = error.culprit.rule ?? {};
    return [{ severity: 'error', message: error.message, line, column, length: sentence.length }];
  }
}

/** The policy is absent unless it both loads and compiles. */
export async function checkPolicyFile(path: string): Promise<LoadResult> {
  const { policy, text, diagnostics } = await loadPolicy(await readPolicyBytes(path));
  const errors = policy ? compileErrors(policy) : [];
  return { policy: errors.length > 0 ? undefined : policy, text, diagnostics: [...diagnostics, ...errors] };
}

export async function check(
  path = DEFAULT_POLICY_PATH,
  { json = false }: { json?: boolean } = {},
): Promise<number> {
  const { policy, text, diagnostics } = await checkPolicyFile(path);
  const valid = policy !== undefined;
  const rules = policy?.rules.length;
  const advice = policy ? missingLines(policy) : { missingRules: [], missingEntries: [] };
  if (json) {
    const placed = diagnostics.map((diagnostic) => ({ file: path, ...diagnostic }));
    console.log(JSON.stringify({ file: path, valid, rules, diagnostics: placed, ...advice }));
    return valid ? EXIT.yes : EXIT.usage;
  }
  printDiagnostics(path, text, diagnostics);
  if (!valid) throw invalidPolicy(path, diagnostics);
  console.log(
    `${printable(path)} is valid: ${countOf(rules ?? 0, 'rule')}, ${countOf(diagnostics.length, 'warning')}`,
  );
  for (const line of adviceLines(advice)) console.log(line);
  return EXIT.yes;
}
