/** Tags a process on the classifier's verdict, and logs that. */
import { type Bytes, fromBytes } from '../../base/bytes.js';
import type { Needs } from '../../core/core.js';
import { programsOf } from '../../core/neighbourhoods/running-programs.js';
import type { Task } from '../../kernel/task-list.js';
import { builtInPrograms } from '../../policy/built-in.js';
import { isAmong, OWN_CODE, tagsWithRules } from '../../policy/match.js';
import type { Verdict } from './verdict.js';

export async function giveLearnedTag(
  {
    helpers,
    journal,
    policies,
    recognition,
    registry,
  }: Needs<'helpers' | 'journal' | 'policies' | 'recognition' | 'registry'>,
  task: Task,
  verdict: Verdict,
  hasJobControl: boolean,
): Promise<void> {
  // Root's installers write compiled files as a build does, and a limit would leave an upgrade half done.
  if (task.uid === 0 && verdict.tag !== 'agent') return;
  const program = task.pid === 1 ? undefined : (await programsOf(helpers, [task])).get(task.pid);
  const names = program ? [...program.script, ...program.exe] : [];
  if (!program || isAmong(names, OWN_CODE, [])) return;
  // An agent can be a shell script. A person's shell may name a file too, but gives each command a group.
  const isScriptedAgent = verdict.tag === 'agent' && program.script.length > 0 && !hasJobControl;
  if (isAmong(isScriptedAgent ? program.script : names, builtInPrograms('never learned'), [])) return;

  const exe = names[0] as Bytes;
  const given = await recognition.learn(task, { ...verdict, source: 'learned' }, exe);
  // Log only `agent` and tags that a rule uses, or every build would add a row to the journal.
  const matters =
    verdict.tag === 'agent' ||
    policies.all().some(({ policy }) => tagsWithRules(policy).includes(verdict.tag));
  if (!given || !matters) return;
  journal.append(
    {
      time: new Date().toISOString(),
      verdict: 'allowed',
      action: 'tag',
      target: verdict.tag,
      rule: '',
      detail: `learned with confidence ${verdict.confidence.toFixed(2)}; ${verdict.evidence.join('; ')}`,
      dryRun: false,
      count: 1,
      pid: task.pid,
      exe: fromBytes(exe),
      neighbourhood: given.at(-1) as number,
      tags: [verdict.tag],
      uid: task.uid,
      lineage: given,
    },
    { lineage: registry.lineageOf({ lineage: given }) },
  );
}
