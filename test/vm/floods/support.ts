import { afterAll } from 'vitest';
import type { Guest } from '../harness/index.js';
import { equipped, OUTSIDE } from '../network/support.js';
import type { Actor } from '../support/actor.js';
import type { Guard } from '../support/guard.js';

export const CLOSED = '/run/floods';
export const POLICY = {
  lists: { allowlist: ['allowed.example'] },
  rules: [OUTSIDE, `agents may not write ${CLOSED}`],
};

export async function prepareFloods(guest: Guest, guard: Guard): Promise<void> {
  await guest.must(`install -d -o dev ${CLOSED}`);
  afterAll(() => guest.must(`rm -rf ${CLOSED}`));
  await guard.apply(POLICY);
}

export async function flooder(starting: Actor | Promise<Actor>): Promise<Actor> {
  const actor = await equipped(starting);
  await actor.must('from flood_acts import *');
  return actor;
}

/** Runs the snippet in a child of the actor's for as long as the work takes. */
export async function during<Value>(actor: Actor, flood: string, work: () => Promise<Value>): Promise<Value> {
  await actor.must(`flood = meanwhile(lambda: ${flood}); flood.__enter__()`);
  try {
    return await work();
  } finally {
    await actor.must('flood.__exit__(None, None, None)');
  }
}

export async function lostEvents(guard: Guard): Promise<number> {
  return (await guard.ask('status')).result.lostEvents;
}

/** Counted in the guest, since there are many. */
export function denialsLogged(guard: Guard, { neighbourhood }: Actor): Promise<number> {
  return guard.root.must(
    `sum(each["count"] for each in ask("log", neighbourhood=${neighbourhood}, verdict="denied")["items"])`,
  );
}
