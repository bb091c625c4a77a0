import { readFileSync } from 'node:fs';
import { afterAll, afterEach, expect } from 'vitest';
import { type GuestNeeds, useGuest } from '../harness/index.js';
import type { Actor } from '../support/actor.js';
import { useGuard } from '../support/guard.js';

export const USER = 'other';
export const HOME = `/home/${USER}`;
export const PROJECT = `${HOME}/project`;
export const REFUSED = 'Operation not permitted';

/** Defines `commit NAME`, which makes a file of that name and commits it. */
export const COMMIT = 'commit() { echo "$1" >"$1"; git add "$1"; git commit -qm "$1"; }';

const STARTER_POLICY = readFileSync(new URL('../../../policies/starter.yaml', import.meta.url), 'utf8');

export function unconfined(starter: string): string {
  return starter.replace(/^ {2}- rule: .* write outside the workspace\n( {4}.*\n)+/m, '');
}

/** Runs a script that must succeed at every step, and gives its output. */
export async function succeed(actor: Actor, script: string): Promise<string> {
  const { status, output } = await actor.sh(
    `set -eo pipefail\ntrap 'echo "failed: $BASH_COMMAND"' ERR\n${script}`,
  );
  expect(status, output).toBe(0);
  return output;
}

/**
 * For the top of a test file: an empty home and project, under the starter policy.
 * `init` has the real command add the machine's registries, which takes it half a minute here.
 * Without `confined`, the rule on writing outside the workspace is left out, so that the others must hold alone.
 * A test fails if it leaves a denial that it has not taken from `guard.logged()`.
 */
export async function useStarter({
  init = false,
  confined = true,
  ...needs
}: GuestNeeds & { init?: boolean; confined?: boolean } = {}) {
  const guest = await useGuest(needs);
  const guard = await useGuard(guest);
  const emptyHome = () => guest.must(['find', HOME, '-mindepth', '1', '-delete']);

  await emptyHome();
  const policy = init
    ? await guest.must('agentguard init >&2; cat policy.yaml', { user: USER })
    : STARTER_POLICY;
  await emptyHome();
  await guest.must(['mkdir', PROJECT], { user: USER });
  await guard.apply(confined ? policy : unconfined(policy));

  afterEach(async () => expect(await guard.logged()).toEqual([]));
  afterAll(emptyHome);
  return {
    guest,
    guard,
    /** Has no tag. */
    user: guard.untagged({ user: USER, cwd: PROJECT }),
    agent: await guard.agent({ user: USER, workspace: PROJECT }),
  };
}

export type Starter = Awaited<ReturnType<typeof useStarter>>;
