/** Tests running processes against the matches. */
import type { Bytes } from '../../base/bytes.js';
import { matchesWithLinks } from '../../compile/matches.js';
import type { Task } from '../../kernel/task-list.js';
import { builtInPrograms } from '../../policy/built-in.js';
import { isAmong, type Match, matching, type Program } from '../../policy/match.js';
import { cgroupOf, linkOf } from '../../sys/process.js';
import type { Generation } from '../generations/generation.js';
import { type SurveyHelpers, userOwner } from '../survey/helper/client.js';
import { addDescendants } from './tagger.js';

/**
 * Returns each process's program by pid, unless it has ended. A script has its real name first, then its
 * written one. If a user's files do not answer, that user's interpreters go without their scripts.
 */
export async function programsOf(helpers: SurveyHelpers, tasks: Task[]): Promise<Map<number, Program>> {
  const programs = new Map<number, Program>();
  const interpreters = new Map<number, number[]>();
  const isInterpreter = new Map<Bytes, boolean>();
  for (const { pid, uid } of tasks) {
    const exe = linkOf(pid, 'exe');
    if (exe === undefined) continue;
    programs.set(pid, { exe: [exe], script: [], cgroup: [cgroupOf(pid) ?? '/'] });
    if (!isInterpreter.has(exe)) isInterpreter.set(exe, isAmong([exe], builtInPrograms('interpreters'), []));
    if (isInterpreter.get(exe)) interpreters.get(uid)?.push(pid) ?? interpreters.set(uid, [pid]);
  }
  const addScripts = async ([uid, pids]: [number, number[]]): Promise<void> => {
    const scripts = await helpers.ask(userOwner(uid), 'scripts', pids, { urgent: true });
    for (const [at, pid] of pids.entries()) (programs.get(pid) as Program).script = scripts[at] ?? [];
  };
  await Promise.allSettled([...interpreters].map(addScripts));
  return programs;
}

/** One task of each process, parents before their children, without process 1 and the daemon's own. */
function inTreeOrder(tasks: Task[]): Task[] {
  const byPid = new Map(tasks.map((task) => [task.pid, task]));
  const roots = tasks.filter(({ parent }) => !byPid.has(parent)).map(({ pid }) => pid);
  const spared = addDescendants(new Set([process.pid]), tasks).add(1);
  return [...addDescendants(new Set(roots), tasks)].flatMap((pid) =>
    spared.has(pid) ? [] : (byPid.get(pid) ?? []),
  );
}

export interface Recognised {
  task: Task;
  tag: string;
  exe: Bytes;
}

/** Returns each running process that fits a match for one of these tags, parents first. */
export async function recognise(
  helpers: SurveyHelpers,
  tasks: Task[],
  generation: Generation,
  tags: string[],
): Promise<Recognised[]> {
  const { homes, links, uids = {} } = generation.source.host;
  const matches = matchesWithLinks(generation.policy, tags, links);
  const asksCgroup = matches.some(({ cgroup }) => cgroup);
  const known = new Map<string, Match[]>();
  const found: Recognised[] = [];
  const processes = matches.length > 0 ? inTreeOrder(tasks) : [];
  const programs = await programsOf(helpers, processes);
  for (const task of processes) {
    const program = programs.get(task.pid);
    if (!program) continue;
    const key = JSON.stringify([program.exe, program.script, asksCgroup && program.cgroup]);
    const holding = known.get(key) ?? matching(matches, program, homes);
    known.set(key, holding);
    const own = holding.filter(({ user }) => user === undefined || uids[user] === task.uid);
    const exe = program.script[0] ?? (program.exe[0] as Bytes);
    for (const tag of new Set(own.map((match) => match.tag))) found.push({ task, tag, exe });
  }
  return found;
}
