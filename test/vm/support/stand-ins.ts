import type { Guest } from '../harness/guest.js';
import type { Actor, ActorOptions } from './actor.js';
import type { Guard } from './guard.js';

const STAND_INS = '/srv/stand-ins';

/** Copies a program to a path that the kernel takes for another, such as `bin/claude`. */
export async function disguise(guest: Guest, program: string, as: string): Promise<string> {
  const path = `${STAND_INS}/${as}`;
  await guest.must(`test -e ${path} || install -D "$(readlink -f /usr/bin/${program})" ${path}`);
  return path;
}

/** An actor that is started plainly, as that program. What its `sh` starts is the program's tool. */
export async function standIn(
  guest: Guest,
  guard: Guard,
  as: string,
  options: ActorOptions = {},
): Promise<Actor> {
  const command = `exec ${await disguise(guest, 'python3', as)} -BS /opt/guest/actor.py`;
  const actor = guard.untagged({ ...options, command });
  await actor.must('1');
  return actor;
}
