/** The control socket's side of asking and answering. Only a caller that is not limited may answer. */
import { setTimeout } from 'node:timers/promises';
import * as v from 'valibot';
import { attempt } from '../../base/attempt.js';
import { Refusal } from '../../control/protocol.js';
import {
  absolutePath,
  type BodyOf,
  type Exchange,
  flag,
  id,
  noBody,
  request,
  text,
  unsigned32,
} from '../../control/request.js';
import { treeOf } from '../../core/neighbourhoods/neighbourhood.js';
import { targetText } from '../../policy/exact-act.js';
import type { ExactAct } from '../../policy/model.js';
import { parseExactAct } from '../../policy/read/exact-target.js';
import { Answers, mayAnswer, type Person } from './answers.js';
import { isInScope } from './book.js';
import { grantObstacles } from './grant-rules.js';
import { obstaclesInside } from './obstacles.js';
import { MAX_WAITING, type Request } from './queue.js';
import type { Approvals, Parts } from './service.js';
import { type ApprovalView, notesOn, type RequestView, viewOfApproval, viewOfRequest } from './views.js';

const MAX_REASON_LENGTH = 500;
const MAX_WAIT_SECONDS = 86_400;
const MAX_APPROVAL_SECONDS = 10 * 365 * 86_400;
/** A retrying agent changes a request's count without pause, and `watch` need not hear of each. */
const SNAPSHOT_MS = 200;

/** A host must be as the command would have written it, or the person would be shown one thing and approve another. */
function isCanonical(act: ExactAct): boolean {
  const { verb, target } = act;
  if (verb === 'use' || target.kind === 'request') return verb === 'use' && target.kind === 'request';
  if (target.kind !== 'host') return target.kind === 'path' ? verb !== 'listen' : verb === 'connect';
  if (verb !== 'connect' && verb !== 'listen') return false;
  return (
    JSON.stringify(attempt(() => parseExactAct(verb, targetText(act)).target)) === JSON.stringify(target)
  );
}

const port = v.pipe(id, v.minValue(1), v.maxValue(0xffff));
const exactAct = v.pipe(
  v.object({
    verb: v.picklist(['read', 'write', 'run', 'connect', 'listen', 'become root', 'use']),
    target: v.variant('kind', [
      v.object({ kind: v.literal('path'), path: absolutePath }),
      v.object({ kind: v.literal('abstract'), name: v.pipe(text, v.regex(/^[ -\xff]{1,107}$/)) }),
      v.object({
        kind: v.literal('request'),
        secret: text,
        request: v.pipe(text, v.regex(/^[ -~]{1,512}$/)),
      }),
      v.object({
        kind: v.literal('host'),
        host: text,
        ports: v.pipe(v.array(port), v.minLength(1), v.maxLength(4)),
      }),
    ]),
  }),
  v.check((act) => isCanonical(act)),
);
const secondsUpTo = (most: number) =>
  v.pipe(v.number(), v.minValue(0), v.maxValue(most, `a time may be at most ${most / 86_400} days`));
const reason = v.optional(
  v.pipe(
    v.string(),
    v.maxLength(MAX_REASON_LENGTH, `a reason may have at most ${MAX_REASON_LENGTH} characters`),
  ),
);
const seconds = v.optional(secondsUpTo(MAX_APPROVAL_SECONDS));

const askBody = v.object({ act: exactAct, reason, seconds: secondsUpTo(MAX_WAIT_SECONDS) });
/** `untold` leaves out the answers that an earlier such request has returned. */
const listBody = v.object({ answered: flag, untold: flag });
const watchBody = v.object({ terminal: v.optional(v.object({ fs: unsigned32, device: unsigned32 })) });

export interface Snapshot {
  requests: RequestView[];
  approvals: ApprovalView[];
  /** A limited neighbourhood began on the caller's terminal, and can read and forge what is shown there. */
  sharesTerminal: boolean;
}

export interface Outcome {
  /** `allowed` if nothing had to be asked. */
  verdict: 'allowed' | 'approved' | 'refused' | 'waiting';
  request?: RequestView;
}

export function approvalRequests(core: Parts, service: Approvals) {
  const { accounts, membership, policies, pump, registry } = core;
  const { book, queue } = service;
  const answers = new Answers(core, service);

  /** Groups are read afresh only where a rule names one, since that takes a helper. */
  async function personOf({ caller }: Exchange): Promise<Person> {
    const namesGroup = [...policies.over([]), ...policies.layers.all()].some(({ policy }) =>
      [...policy.rules, ...policy.secrets.values()].some(
        (each) => 'ask' in each && typeof each.ask === 'string',
      ),
    );
    const isKnown = accounts.has(caller.uid) && !namesGroup;
    return { ...(isKnown ? accounts.known(caller.uid) : await accounts.lookUp(caller.uid)), ...caller };
  }

  /** A limited caller sees its own tree's, without the values of a held change. */
  async function visibleTo(
    exchange: Exchange,
  ): Promise<() => Pick<Snapshot, 'approvals'> & { requests: Request[] }> {
    const own = registry.get(exchange.caller.neighbourhood);
    if (exchange.isLimited) {
      const lineage = own ? registry.lineageOf(own) : [];
      return () => ({
        requests: queue.all().filter(({ tree }) => own && tree === treeOf(own)),
        approvals: book
          .all()
          .flatMap((each) => (own && isInScope(each, lineage, lineage) ? viewOfApproval(each) : [])),
      });
    }
    const person = await personOf(exchange);
    const isTheirs = (each: Parameters<typeof mayAnswer>[1]): boolean =>
      each.uid === person.uid || mayAnswer(person, each);
    return () => ({
      requests: queue.all().filter(isTheirs),
      approvals: book.all().filter(isTheirs).map(viewOfApproval),
    });
  }

  function viewFor({ isLimited }: Exchange, each: Request): RequestView {
    const view = viewOfRequest(each);
    return isLimited && each.change ? { ...view, notes: [] } : view;
  }

  async function list(exchange: Exchange<BodyOf<typeof listBody>>): Promise<{ requests: RequestView[] }> {
    const { answered, untold } = exchange.body;
    await pump.settle();
    service.followHeldChanges();
    const shown = (await visibleTo(exchange))().requests.filter(
      ({ answer }) => !answer || (answered && !(untold && answer.isTold)),
    );
    const requests = shown.map((each) => viewFor(exchange, each));
    for (const { answer } of untold && exchange.isLimited ? shown : []) if (answer) answer.isTold = true;
    return { requests };
  }

  async function ask(exchange: Exchange<BodyOf<typeof askBody>, RequestView>): Promise<Outcome> {
    const { caller, body, closed, send } = exchange;
    const own = registry.get(caller.neighbourhood);
    if (!own)
      throw new Refusal(
        'usage',
        '"ask" is for an agent, and nothing limits you; "agentguard allow" approves an act ahead',
      );
    await pump.settle();
    const lineage = registry.lineageOf(own);
    const obstacles = () =>
      body.act.verb === 'use'
        ? grantObstacles(policies, lineage, body.act, book)
        : obstaclesInside(policies.over(lineage), lineage, body.act, book);
    const rules = obstacles();
    if (rules.length === 0) return { verdict: 'allowed' };
    const made = service.request({ lineage, pid: caller.pid }, body.act, rules, body.reason);
    if (!made)
      throw new Refusal(
        'no',
        `${MAX_WAITING.tree} requests of this agent, or too many of its user's, wait already`,
      );
    if (!made.answer) await send([viewOfRequest(made)]);

    const timeout = new AbortController();
    void setTimeout(body.seconds * 1000, undefined, { signal: closed })
      .catch(() => {})
      .then(() => timeout.abort());
    while (!made.answer && !timeout.signal.aborted) await service.nextChange(timeout.signal);
    const request = viewOfRequest(made);
    if (made.answer) made.answer.isTold = true;
    // The person may have approved another port than the one that was asked for.
    if (obstacles().length === 0) return { verdict: 'approved', request };
    return { verdict: made.answer ? 'refused' : 'waiting', request };
  }

  async function watch(exchange: Exchange<BodyOf<typeof watchBody>, Snapshot>): Promise<void> {
    const { body, closed, send } = exchange;
    const { terminal } = body;
    const visible = await visibleTo(exchange);
    while (!closed.aborted) {
      const changed = service.nextChange(closed);
      const { requests, approvals } = visible();
      const sharesTerminal = registry
        .all()
        .some((each) => terminal && membership.hasTerminal(each.id, terminal) && policies.limits(each));
      await send([
        { requests: requests.filter(({ answer }) => !answer).map(viewOfRequest), approvals, sharesTerminal },
      ]);
      await Promise.all([changed, setTimeout(SNAPSHOT_MS)]);
    }
  }

  return {
    requests: request('anyone', listBody, list),
    ask: request('anyone', askBody, ask),
    approvals: request('anyone', noBody, async (exchange) => ({
      approvals: (await visibleTo(exchange))().approvals,
    })),
    watch: request('person', watchBody, watch),

    allow: request(
      'person',
      v.object({ id, seconds, project: flag, port: v.optional(port), directory: flag }),
      async (exchange) => {
        const { id: wanted, ...terms } = exchange.body;
        const { request: answered, approval } = await answers.allow(await personOf(exchange), wanted, terms);
        return {
          request: viewOfRequest(answered),
          approval: approval && viewOfApproval(approval),
          notes: approval ? notesOn(approval.act) : [],
        };
      },
    ),

    allowAhead: request(
      'person',
      v.object({ act: exactAct, workspace: absolutePath, seconds }),
      async (exchange) => {
        const { act, workspace, ...terms } = exchange.body;
        const approval = await answers.allowAhead(await personOf(exchange), act, workspace, terms);
        return { approval: approval && viewOfApproval(approval), notes: notesOn(act) };
      },
    ),

    deny: request('person', v.object({ id, because: reason }), async (exchange) => ({
      request: viewOfRequest(answers.deny(await personOf(exchange), exchange.body.id, exchange.body.because)),
    })),

    revokeApproval: request('person', v.object({ id }), async (exchange) => ({
      approval: viewOfApproval(answers.revoke(await personOf(exchange), exchange.body.id)),
    })),
  };
}
