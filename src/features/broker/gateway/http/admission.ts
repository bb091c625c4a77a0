/** Decides whether a request goes upstream, and with what. Nothing is sent until all of it is judged. */
import type { IncomingMessage } from 'node:http';
import { fromBytes } from '../../../../base/bytes.js';
import { hostOf, intercepts, portOf, servesHost } from '../../../../policy/grants/origins.js';
import {
  type Asked,
  allowsRequest,
  describeRequest,
  exceptsRequest,
  isBeneath,
  judgesGraphql,
  METHODS,
  WEBSOCKET,
} from '../../../../policy/grants/request-pattern.js';
import type { HttpGrant, SecretGrant, Upstream } from '../../../../policy/model.js';
import type { Credentials } from '../credentials.js';
import type { GarbageMeter } from '../garbage.js';
import type { Caller, GatewayHooks } from '../hooks.js';
import type { GatewayLimits } from '../limits.js';
import { ENDED, type Holding, type Passes } from '../passes.js';
import { MAX_ASKED, MAX_RECORDED_LENGTH } from '../protocol.js';
import { isPush, PushReader, PushRefusal, writesRepositoryFile } from '../protocols/git-push.js';
import { HttpRefusal } from '../refusal.js';
import type { BodyReader } from './body-reader.js';
import { copiedHeaders, headersWithSecret } from './headers.js';
import type { Admitted } from './relay.js';
import { checkForm, checkFraming, originOf, pathOf } from './request-form.js';
import { opensWebSocket } from './websocket.js';

const NO_HANDLE = 'the request has no handle; "agentguard run" and "agentguard lease" give one';

export interface Parts {
  passes: Passes;
  credentials: Credentials;
  daemon: GatewayHooks['daemon'];
  limits: GatewayLimits;
  garbage: GarbageMeter;
}

export interface Applicant {
  request: IncomingMessage;
  body: BodyReader;
  caller: Caller;
  /** Told the operations or refs that the body names, for the log. */
  found(names: string[]): void;
}

/** An admitted request, but for the secret, which is fetched only now. */
export type Verdict = () => Promise<Admitted>;

interface Reading {
  asked: Asked[];
  read?: Admitted['read'];
  headersFor(secret: string): [string, string][] | Promise<[string, string][]>;
}

/** Returns the grant's upstreams at an intercepted origin or, with none, behind the gateway's own URL. */
export function upstreamsAt(grant: SecretGrant, origin: string | undefined): Upstream[] {
  if (grant.kind !== 'http' || grant.intercept !== (origin !== undefined)) return [];
  return grant.upstreams.filter(
    (each) =>
      origin === undefined ||
      (servesHost(each.origin, hostOf(origin)) && portOf(each.origin) === portOf(origin)),
  );
}

export class Admission {
  constructor(private readonly parts: Parts) {}

  /** An intercepted host stays open, with no secret, to an agent that the rules let connect to it. */
  async withoutHandle({ request, caller }: Applicant): Promise<Verdict> {
    const { passes, credentials, daemon } = this.parts;
    const origin = originOf(request);
    if (origin === undefined) {
      checkForm(request);
      throw new HttpRefusal(401, NO_HANDLE);
    }
    checkFraming(request);
    const { grant } = passes.heldBy(caller).find((each) => upstreamsAt(each.grant, origin).length > 0) ?? {};
    if (!intercepts(grant)) throw new HttpRefusal(421, 'no lease of this neighbourhood is for that host');
    const connection = {
      neighbourhood: caller.lineage.at(-1) ?? 0,
      host: hostOf(origin),
      port: portOf(origin),
    };
    if (!(await daemon.call('mayConnect', connection)))
      throw new HttpRefusal(
        401,
        `the request has no handle, and the rules allow no other connection to ${origin}`,
      );
    const headers = copiedHeaders(request, 'nothing');
    return async () => ({
      origin,
      headers,
      cargo: 'nothing',
      access: await credentials.get(grant, undefined),
    });
  }

  async withHandle(applicant: Applicant, holding: Holding | undefined): Promise<Verdict> {
    const { passes, credentials } = this.parts;
    const { request, caller } = applicant;
    const named = originOf(request);
    checkForm(request);
    if (!holding) throw new HttpRefusal(401, ENDED);
    passes.check(holding, caller);
    const { grant, pass } = holding;
    const path = pathOf(request);
    const upstream = upstreamsAt(grant, named).find((each) => isBeneath(path, each.path));
    if (!upstream || grant.kind !== 'http')
      throw new HttpRefusal(403, `the policy does not send the secret "${grant.name}" to this URL`);
    if (grant.push && writesRepositoryFile(request, path))
      throw new HttpRefusal(403, "the policy lets only git's own push change a repository");

    const origin = named ?? upstream.origin;
    const method = opensWebSocket(request) ? WEBSOCKET : (request.method ?? '');
    const asked = { method, host: hostOf(origin), path };
    const { read, ...reading } = await this.read(applicant, grant, { ...upstream, origin }, asked);
    applicant.found(reading.asked.flatMap(({ operation }) => operation ?? []));
    await this.judge(reading.asked, grant, caller);
    const pushed =
      grant.push && isPush(request, path) ? await this.judgePush(applicant, grant.push, read) : undefined;
    if (!passes.isCurrent(grant))
      throw new HttpRefusal(503, 'the grant changed while the request was read', 1);
    passes.spend(holding);
    return async () => {
      const access = await credentials.get(grant, pass.uid);
      return {
        ...{ origin, access, read: pushed ?? read, headers: await reading.headersFor(access.value) },
        cargo: upstream.header ? 'secret' : 'signature',
        renamed: named ? undefined : upstream,
      };
    };
  }

  /** Finds all that the request asks for. A protocol's library is loaded only where a grant needs it. */
  private async read(
    { request, body }: Applicant,
    grant: HttpGrant,
    { header, origin }: Upstream,
    asked: Asked,
  ): Promise<Reading> {
    const { limits } = this.parts;
    if (!header) {
      const aws = await import('../protocols/aws.js');
      const scope = aws.scopeOf(request);
      const bytes = aws.needsBody(request, scope) ? await body.whole(limits.awsBodyBytes) : undefined;
      const outgoing = { origin, copied: copiedHeaders(request, 'signature'), body: bytes };
      return {
        asked: aws.readAwsRequest(request, asked, scope, bytes),
        read: bytes && { bytes, isWhole: true },
        headersFor: (secret) => aws.signForAws(request, outgoing, scope, secret),
      };
    }
    const headersFor = (secret: string) => headersWithSecret(request, header, secret);
    if (!judgesGraphql(grant.allow, asked) && !judgesGraphql(grant.except, asked))
      return { asked: [asked], headersFor };
    const { readGraphql } = await import('../protocols/graphql.js');
    const { operations, body: bytes } = readGraphql(request, await body.whole(limits.graphqlBytes));
    return {
      asked: operations.map((operation) => ({ ...asked, operation })),
      read: { bytes, isWhole: true },
      headersFor,
    };
  }

  private async judge(
    asked: Asked[],
    { name, allow, except, ask }: HttpGrant,
    caller: Caller,
  ): Promise<void> {
    const excepted = asked.filter((each) => exceptsRequest(except, each));
    const outside = excepted.length > 0 ? excepted : asked.filter((each) => !allowsRequest(allow, each));
    const requests = outside.map(describeRequest);
    if (requests.length === 0) return;
    const refusal = `the policy does not allow ${requests[0]?.slice(0, MAX_RECORDED_LENGTH / 2)} for the secret "${name}"`;
    const canAsk =
      requests.length <= MAX_ASKED && requests.every(({ length }) => length <= MAX_RECORDED_LENGTH);
    if (!ask || !canAsk || excepted.length > 0 || !outside.every((each) => METHODS.includes(each.method)))
      throw new HttpRefusal(403, refusal);
    const overstep = { secret: name, neighbourhood: caller.lineage.at(-1) ?? 0, pid: caller.pid, requests };
    const answer = await this.parts.daemon.call('ask', overstep);
    if (answer !== undefined) throw new HttpRefusal(403, `${refusal}; ${answer}`);
  }

  private async judgePush(
    { body, found }: Applicant,
    patterns: string[],
    read: Admitted['read'],
  ): Promise<Admitted['read']> {
    const reader = new PushReader();
    if (read) reader.read(read.bytes);
    const start = read ?? { bytes: await body.start((chunk) => reader.read(chunk)), isWhole: false };
    if (!reader.result) throw new HttpRefusal(400, 'this push ends within its list of refs');
    found(reader.result.updates.map(({ ref }) => fromBytes(ref)));
    const refusal = PushRefusal.of(reader.result, patterns);
    if (!refusal) return start;
    await body.discard(this.parts.garbage.count);
    throw refusal;
  }
}
