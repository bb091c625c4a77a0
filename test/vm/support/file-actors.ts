import type { Guard } from './guard.js';

/** An agent, and the same user with no tag as its control. Both know test/vm/guest/file_acts.py. */
export async function fileActors(guard: Guard, options: Parameters<Guard['agent']>[0] = {}) {
  const person = guard.untagged({ user: options.user, cwd: options.workspace });
  const agent = await guard.agent(options);
  await Promise.all([agent, person].map((actor) => actor.must('from file_acts import *')));
  return { agent, person };
}
