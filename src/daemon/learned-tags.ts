/** What becomes of the classifier's verdict. */
import type { Verdict } from '../classifier/verdict.js';
import type { Journal } from '../journal/journal.js';
import type { Task } from '../kernel/task-list.js';
import { builtInPrograms } from '../policy/built-in.js';
import { fromBytes } from '../policy/bytes.js';
import { isAmong, OWN_CODE, tagsWithRules } from '../policy/match.js';
import type { Bytes } from '../policy/model.js';
import type { Policies } from './policies.js';
import type { Recognition } from './recognition.js';
import { programOf } from './running-programs.js';

interface Parts {
  journal: Journal;
  policies: Policies;
  recognition: Recognition;
}

export function giveLearnedTag(
  { journal, policies, recognition }: Parts,
  task: Task,
  verdict: Verdict,
): void {
  const program = task.pid === 1 ? undefined : programOf(task.pid);
  const names = program ? [...program.script, ...program.exe] : [];
  if (!program || [builtInPrograms('never learned'), OWN_CODE].some((set) => isAmong(names, set, []))) return;

  const exe = names[0] as Bytes;
  const given = recognition.learn(task, { ...verdict, source: 'learned' }, exe);
  // Every build would otherwise leave a row for a tag that nothing is said about.
  const matters =
    verdict.tag === 'agent' ||
    policies.all().some(({ policy }) => tagsWithRules(policy).includes(verdict.tag));
  if (!given || !matters) return;
  journal.append({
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
  });
}
