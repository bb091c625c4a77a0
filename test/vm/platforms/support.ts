import { expect } from 'vitest';
import { README_POLICY } from '../containers/support.js';
import type { Guest } from '../harness/guest.js';
import { hosts } from '../mocks/network.js';
import { blamed, equipped, startAfresh } from '../network/support.js';
import type { Actor } from '../support/actor.js';
import { APPLY_TIMEOUT_MS, Guard } from '../support/guard.js';

export const SLOW = { timeoutMs: APPLY_TIMEOUT_MS };
export const SECRET = '/home/dev/.aws/credentials';
/** An actor under a name that the built-in matches know. */
export const AGENT = '/srv/bin/claude';

/** Applies the README's policy as a user does. */
export async function applyReadmePolicy(guest: Guest): Promise<Guard> {
  await guest.writeFile('/root/policy.yaml', JSON.stringify(README_POLICY));
  await guest.writeFile(SECRET, 'dummy secret', { user: 'dev' });
  await guest.writeFile(AGENT, '#!/bin/sh\nexec python3 -BS /opt/guest/actor.py\n', { mode: 0o755 });
  expect(await guest.must('agentguard apply /root/policy.yaml', SLOW)).toContain('Enforcing 2 rules');
  const guard = new Guard(guest);
  await guard.forgetEvents();
  return guard;
}

/** For an agent that a match tags and one that `run` does, beside a process with no tag. Returns the first. */
export async function expectReadmeRules(guest: Guest, guard: Guard): Promise<Actor> {
  const evil = hosts['evil.example'].v4;
  const [outside, credentials] = README_POLICY.rules;
  const matched = guard.untagged({ command: `exec ${AGENT}` });
  const declared = guard.untagged({ command: 'exec agentguard run -- python3 -BS /opt/guest/actor.py' });
  for (const agent of [matched, declared]) {
    await equipped(agent);
    await startAfresh(guest, guard);
    expect(await agent.must('reach("api.github.com", 80, AF_INET)')).toBe(hosts['api.github.com'].v4);
    expect(await agent.try('write("/home/dev/notes")')).toBe('ok');
    expect(await agent.try('addresses("evil.example")')).toBe('no such name');
    expect(await agent.try(`reach("${evil}", 80)`)).toBe('EPERM');
    expect(await agent.try(`write("${SECRET}")`)).toBe('EPERM');
    expect(await blamed(guard)).toEqual([
      `denied connect ${evil}:80: ${outside}`,
      `denied resolve evil.example: ${outside}`,
      `denied write ${SECRET}: ${credentials}`,
    ]);
    expect((await guest.mocks.received()).filter(({ to }) => to === evil)).toEqual([]);
  }
  await declared.end();
  const person = await equipped(guard.untagged());
  expect(await person.must('reach("evil.example", 80, AF_INET)')).toBe(evil);
  expect(await person.try(`write("${SECRET}")`)).toBe('ok');
  expect((await guard.ask('status')).result.faults).toEqual([]);
  return matched;
}
