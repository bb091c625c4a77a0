/** Holds the processes that already run against the matches. It never yields, or a flood of events could hold up `apply`. */
import { matchesWithLinks } from '../compile/matches.js';
import { uidOf } from '../host/accounts.js';
import { argumentsOf, cgroupOf, linkOf } from '../host/process.js';
import { realPath } from '../host/real-path.js';
import type { Task } from '../kernel/task-list.js';
import { builtInPrograms } from '../policy/built-in.js';
import { isAmong, type Match, matching, type Program } from '../policy/match.js';
import type { Bytes } from '../policy/model.js';
import { scriptArgument } from '../policy/script-argument.js';
import type { Generation } from './generation.js';
import { addDescendants } from './tagger.js';

/** A script goes by its real name first, then as it was written. Undefined once the process has ended. */
export function programOf(pid: number): Program | undefined {
  const exe = linkOf(pid, 'exe');
  if (exe === undefined) return undefined;
  const written =
    isAmong([exe], builtInPrograms('interpreters'), []) &&
    scriptArgument(argumentsOf(pid), linkOf(pid, 'cwd') ?? '/');
  const script = written ? [realPath(written), written] : [];
  return { exe: [exe], script, cgroup: [cgroupOf(pid) ?? '/'] };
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

/** Each running process that a match for one of these tags holds for, parents first. */
export function recognise(tasks: Task[], generation: Generation, tags: string[]): Recognised[] {
  const { homes, links } = generation.source.host;
  const matches = matchesWithLinks(generation.policy, tags, links);
  const asksCgroup = matches.some(({ cgroup }) => cgroup);
  const known = new Map<string, Match[]>();
  const found: Recognised[] = [];
  for (const task of matches.length > 0 ? inTreeOrder(tasks) : []) {
    const program = programOf(task.pid);
    if (!program) continue;
    const key = JSON.stringify([program.exe, program.script, asksCgroup && program.cgroup]);
    const holding = known.get(key) ?? matching(matches, program, homes);
    known.set(key, holding);
    const own = holding.filter(({ user }) => user === undefined || uidOf(user) === task.uid);
    const exe = program.script[0] ?? (program.exe[0] as Bytes);
    for (const tag of new Set(own.map((match) => match.tag))) found.push({ task, tag, exe });
  }
  return found;
}
