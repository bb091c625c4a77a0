import { afterAll, expect } from 'vitest';
import type { ask, ResultOf } from '../../../src/daemon/client.js';
import type { ApprovalView, RequestView } from '../../../src/features/approvals/views.js';
import { parseExactAct } from '../../../src/policy/read/exact-target.js';
import { useGuest } from '../harness/index.js';
import { equipped } from '../network/support.js';
import type { Actor } from '../support/actor.js';
import { py, useGuard } from '../support/guard.js';

export const HOME = '/home/dev';
export const PROJECT = `${HOME}/asking/project`;
export const ELSEWHERE = `${HOME}/asking/elsewhere`;
export const USER_LAYER = `${HOME}/.config/agentguard/policy.yaml`;

/** The daemon's whole reply to a request of this actor's. */
export function reply(actor: Actor, request: string, body: object = {}) {
  return actor.must(`ask("${request}", **${py(body)})`);
}

export async function granted<Of extends Parameters<typeof ask>[0]>(
  actor: Actor,
  request: Of,
  body: object = {},
): Promise<ResultOf<Of>> {
  const { error, result } = await reply(actor, request, body);
  expect(error, request).toBeUndefined();
  return result;
}

/** As it would be typed after `allow` or `ask`. */
export function act(verb: Parameters<typeof parseExactAct>[0], target: string) {
  return parseExactAct(verb, target);
}

/** For the top of a test file: two projects of dev's, who is `person`. */
export async function useProjects() {
  const guest = await useGuest();
  const guard = await useGuard(guest);
  const person = await equipped(guard.untagged());
  await guest.must(['mkdir', '-p', PROJECT, ELSEWHERE], { user: 'dev' });

  const waiting = async (agent: Actor) =>
    (await granted(person, 'requests')).requests.filter(
      ({ neighbourhood }) => neighbourhood === agent.neighbourhood,
    );
  const newest = async (agent: Actor) => (await waiting(agent)).at(-1) as RequestView;
  async function revokeAll(): Promise<void> {
    for (const { id } of (await granted(guard.root, 'approvals')).approvals)
      if (id) await granted(guard.root, 'revokeApproval', { id });
  }
  afterAll(async () => {
    await revokeAll();
    await person.sh(`rm -rf ${HOME}/asking ${USER_LAYER}`);
  });

  return {
    guest,
    guard,
    person,
    revokeAll,
    waiting,
    newest,
    agentIn: (workspace = PROJECT, user = 'dev') => equipped(guard.agent({ workspace, user })),
    /** Approves the agent's newest request. */
    async allow(agent: Actor, terms: object = {}) {
      const { id } = await newest(agent);
      return (await granted(person, 'allow', { id, ...terms })).approval as ApprovalView;
    },
  };
}
