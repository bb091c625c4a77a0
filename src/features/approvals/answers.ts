/** A person's answers: who may give one, and what it does. */
import { dirname } from 'node:path';
import { attempt } from '../../base/attempt.js';
import { type Bytes, fromBytes } from '../../base/bytes.js';
import { Refusal } from '../../control/protocol.js';
import { runningProgram } from '../../core/events/recorder.js';
import type { Caller } from '../../kernel/membership.js';
import { withPorts } from '../../policy/exact-act.js';
import type { ExactAct } from '../../policy/model.js';
import type { Account } from '../../sys/accounts.js';
import { type Approval, gatesOfRules, isSameRule, type RuleName } from './approval.js';
import { type AuditEntry, audit } from './audit.js';
import { grantRuleFor } from './grant-rules.js';
import { obstaclesAhead } from './obstacles.js';
import type { Request } from './queue.js';
import type { Approvals, Parts } from './service.js';
import { endingIn } from './store.js';
import { groupsOf, viewOfApproval, viewOfRequest } from './views.js';

const MAX_APPROVALS_PER_USER = 2000;

/** Whoever answers, outside every limited neighbourhood. */
export type Person = Account & Caller;

export interface Terms {
  seconds?: number;
  project?: boolean;
  /** For a look-up, in place of 80 and 443. */
  port?: number;
  /** Approves the directory that the path is in. */
  directory?: boolean;
}

/** Root may answer for any rule, a group's members for its rule, and a user for the rest of their own. */
export function mayAnswer(
  person: Account,
  { uid, rules = [] }: { uid: number; rules?: RuleName[] },
): boolean {
  if (person.uid === 0) return true;
  if (rules.length === 0) return person.uid === uid;
  return rules.every(({ ask }) => (ask === true ? person.uid === uid : person.groups.includes(ask)));
}

function actFor(act: ExactAct, { port, directory }: Terms): ExactAct {
  const { target } = act;
  if (port !== undefined && (target.kind !== 'host' || target.ports.length > 0))
    throw new Refusal('usage', 'only a request for a look-up takes a port');
  if (!directory) return withPorts(act, port === undefined ? undefined : [port]);
  if (target.kind !== 'path' || dirname(target.path) === '/')
    throw new Refusal(
      'usage',
      'only a request for a file below a directory other than / can be widened to that directory',
    );
  return { ...act, target: { kind: 'path', path: dirname(target.path) } };
}

function describeTerms({ id, tree, workspace, by, expires }: Approval): string {
  const scope = tree === undefined ? `the project ${fromBytes(workspace ?? '')}` : `tree ${tree}`;
  return `approval ${id}, by ${by}, for ${scope}${expires === undefined ? '' : `, until ${new Date(expires).toISOString()}`}`;
}

export class Answers {
  constructor(
    private readonly parts: Parts,
    private readonly service: Approvals,
  ) {}

  /** Returns no approval for a held change, which is trusted for good. */
  async allow(person: Person, id: number, terms: Terms): Promise<{ request: Request; approval?: Approval }> {
    const request = this.requestFor(person, id);
    const { act, rules, uid, workspace, tree, ended } = request;
    if (!act) return this.trust(person, request, terms);
    if (terms.project && workspace === undefined)
      throw new Refusal('usage', `the agent of request ${id} has no workspace, so it is in no project`);
    if (!terms.project && (ended || !this.parts.registry.has(tree ?? 0)))
      throw new Refusal(
        'usage',
        `the agent of request ${id} has ended; --project approves it for later ones there`,
      );
    const generations = [...this.parts.policies.over([]), ...this.parts.policies.layers.all()];
    const isAsking =
      act.verb === 'use'
        ? rules.every((rule) => isSameRule(rule, grantRuleFor(this.parts.policies, act).rule))
        : generations.some((generation) => gatesOfRules(generation, rules));
    if (!isAsking) throw new Refusal('no', `no rule asks about request ${id} any more`);
    const scope = terms.project ? { workspace } : { tree };
    const approval = this.approve(person, { act: actFor(act, terms), rules, uid, ...scope }, terms, request);
    return { request, approval };
  }

  /** Returns undefined if no rule stands in the way. */
  async allowAhead(
    person: Person,
    act: ExactAct,
    workspace: Bytes,
    terms: Terms,
  ): Promise<Approval | undefined> {
    const place = { uid: person.uid, places: { ownHome: person.home, workspace } };
    await this.service.layers.read(place);
    const { policies } = this.parts;
    const rules =
      act.verb === 'use'
        ? [grantRuleFor(policies, act).rule]
        : obstaclesAhead(policies.over([place]), person, place.places, act);
    if (rules.length === 0) return undefined;
    if (!mayAnswer(person, { uid: person.uid, rules })) throw this.notTheirs(rules);
    return this.approve(person, { act, rules, uid: person.uid, workspace }, terms);
  }

  deny(person: Person, id: number, because: string | undefined): Request {
    const request = this.requestFor(person, id);
    this.service.heldChangeOf(request)?.discard();
    request.answer = { verdict: 'refused', by: person.user, because };
    this.journal(person, request, {
      ...viewOfRequest(request),
      verdict: 'refused',
      detail: `request ${id}, by ${person.user}`,
      because,
    });
    this.service.changed();
    return request;
  }

  /** Ending an approval only tightens, so its user always may. */
  revoke(person: Person, id: number): Approval {
    const approval = this.service.book.all().find((each) => id !== 0 && each.id === id);
    if (!approval || !(approval.uid === person.uid || mayAnswer(person, approval)))
      throw new Refusal('usage', `you have no approval ${id}; "agentguard approvals" lists them`);
    const detail = `approval ${id}, by ${person.user}`;
    this.journal(person, this.placeOf(approval), { ...viewOfApproval(approval), verdict: 'revoked', detail });
    try {
      this.service.end([approval]);
    } catch (error) {
      throw new Refusal(
        'cannot',
        `it has ended, but only until the daemon restarts: ${(error as Error).message}`,
      );
    }
    return approval;
  }

  private notTheirs(rules: RuleName[]): Refusal {
    return new Refusal('no', `only root and the members of ${groupsOf(rules).join(' and ')} may answer that`);
  }

  /** Another user's request looks like none. A refused one can still be approved. */
  private requestFor(person: Person, id: number): Request {
    const request = this.service.queue.get(id);
    if (!request || !(request.uid === person.uid || mayAnswer(person, request)))
      throw new Refusal('usage', `no request ${id} waits for you; "agentguard requests" lists those that do`);
    if (!mayAnswer(person, request)) throw this.notTheirs(request.rules);
    if (request.answer?.verdict === 'approved')
      throw new Refusal('usage', `request ${id} has been approved; "agentguard approvals" lists what holds`);
    return request;
  }

  private async trust(
    person: Person,
    request: Request,
    { seconds, port, directory }: Terms,
  ): Promise<{ request: Request }> {
    if (seconds !== undefined || port !== undefined || directory)
      throw new Refusal('usage', 'trust in a file lasts until the file changes, and takes no terms');
    const change = this.service.heldChangeOf(request);
    if (!change)
      throw new Refusal('usage', `the file of request ${request.id} has changed since it was shown`);
    await change.accept(person);
    request.answer = { verdict: 'approved', by: person.user };
    const detail = `request ${request.id}, by ${person.user}`;
    this.journal(person, request, { ...viewOfRequest(request), verdict: 'approved', detail });
    this.service.changed();
    return { request };
  }

  /** It is stored before the kernel has it, so that no approval holds that a restart would forget. */
  private approve(
    person: Person,
    wanted: Pick<Approval, 'act' | 'rules' | 'uid' | 'workspace' | 'tree'>,
    { seconds }: Terms,
    request?: Request,
  ): Approval {
    const { book, store } = this.service;
    if (book.all().filter(({ id, uid }) => id !== 0 && uid === wanted.uid).length >= MAX_APPROVALS_PER_USER)
      throw new Refusal('cannot', `a user may have at most ${MAX_APPROVALS_PER_USER} approvals; revoke some`);
    const approval: Approval = {
      ...wanted,
      ...endingIn(seconds === undefined ? undefined : seconds * 1000),
      id: request && !book.all().some(({ id }) => id === request.id) ? request.id : this.service.nextId(),
      by: person.user,
      time: new Date().toISOString(),
    };
    try {
      store.add(approval);
      book.add([approval]);
    } catch (error) {
      attempt(() => this.service.end([approval]));
      throw new Refusal('cannot', `nothing was approved: ${(error as Error).message}`);
    }
    const entry = {
      ...viewOfApproval(approval),
      verdict: 'approved' as const,
      detail: describeTerms(approval),
    };
    this.journal(person, request ?? this.placeOf(approval), entry);
    this.service.settle(person.user);
    return approval;
  }

  private placeOf({ uid, tree }: Approval): Pick<Request, 'uid' | 'lineage' | 'tags'> {
    const { lineage = [], tags = [] } = this.parts.registry.get(tree) ?? {};
    return { uid, lineage, tags };
  }

  private journal(
    { pid }: Person,
    { uid, lineage, tags }: Pick<Request, 'uid' | 'lineage' | 'tags'>,
    {
      verdict,
      action,
      target,
      rules,
      detail,
      because,
    }: Omit<AuditEntry, 'uid' | 'lineage' | 'tags' | 'pid' | 'exe'>,
  ): void {
    const exe = runningProgram(pid) ?? '';
    audit(this.parts, { verdict, action, target, rules, detail, because, uid, lineage, tags, pid, exe });
  }
}
