import { existsSync } from 'node:fs';
import { Sensitive } from '../../analysis/replay/sensitive.js';
import { writeDraft } from '../../analysis/suggest/draft.js';
import { Needs } from '../../analysis/suggest/needs.js';
import { compilePolicy } from '../../compile/compile.js';
import { loadPolicy } from '../../policy/read/load.js';
import { APPLIED_POLICY, DRY_RUN_POLICY } from '../../sys/locations.js';
import { CommandError, EXIT } from '../exit.js';
import { type JsonOption, printJson } from '../output.js';
import { DEFAULT_POLICY_PATH, isStoredPolicy, readPolicyFile } from '../policy/file.js';
import { compiling, readRecord, thisHost } from './record.js';
import { type SelectionOptions, selectionOf } from './selection.js';

/** Checks the draft, since the additions can take a policy past one of its limits. */
async function requireValid(draft: string, path: string): Promise<void> {
  const { policy, diagnostics } = await loadPolicy(draft, { keepIdleRules: isStoredPolicy(path) });
  if (policy) {
    compiling('the draft', () => compilePolicy(policy, thisHost(policy)));
    return;
  }
  const reason = diagnostics.find(({ severity }) => severity === 'error')?.message;
  throw new CommandError(`the draft would not be valid (${reason}); choose less of the journal`, EXIT.usage);
}

export async function suggest(
  path = [DEFAULT_POLICY_PATH, DRY_RUN_POLICY, APPLIED_POLICY].find(existsSync) ?? DEFAULT_POLICY_PATH,
  { json, ...options }: JsonOption & SelectionOptions = {},
): Promise<number> {
  const selection = selectionOf(options);
  const { policy, text } = await readPolicyFile(path, { warnings: false });
  const sensitive = await Sensitive.load(thisHost);
  const needs = compiling(path, () => new Needs(policy, thisHost(policy), sensitive));
  const unanswered = needs.unanswered.questions(await readRecord(selection, needs));

  const [additions, findings] = [needs.additions(), needs.findings()];
  const draft = writeDraft(policy, text, {
    source: path,
    events: needs.events,
    additions,
    findings,
    unanswered,
  });
  await requireValid(draft, path);
  if (json) {
    const entries = additions.flatMap((each) =>
      each.additions.map((addition) => ({ rule: each.rule.id, ...addition })),
    );
    printJson({ policy: draft, additions: entries, findings, unanswered });
  } else {
    process.stdout.write(draft);
  }
  return EXIT.yes;
}
