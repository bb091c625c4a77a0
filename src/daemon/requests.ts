/** Every request of the control socket, and who may make it. */
import { type PolicySummary, Refusal, type RequestName, type Requests } from '../control/protocol.js';
import { releaseId } from '../host/release.js';
import type { Caller } from '../kernel/membership.js';
import { type Neighbourhood, treeOf } from '../neighbourhoods/neighbourhood.js';
import { fromBytes } from '../policy/bytes.js';
import { diffPolicies } from '../policy/diff.js';
import { didYouMean } from '../policy/suggest.js';
import { findTag } from '../policy/tags.js';
import type { Daemon } from './daemon.js';
import type { Generation } from './generation.js';
import { parsePolicy } from './policies.js';
import { type Body, readLogRequest, readPolicyRequest, readRunRequest } from './request-bodies.js';

const LOG_PAGE = 500;
/** Read at start, so that it stays this daemon's own when the package is upgraded. */
const RELEASE = releaseId();

export interface Exchange {
  daemon: Daemon;
  caller: Caller;
  body: Body;
  /** Resolves when the client can take more. */
  send(items: unknown[]): Promise<void>;
  closed: AbortSignal;
}

type Handlers = {
  [Name in RequestName]: {
    /** `administrator` is root outside any limited neighbourhood. */
    who: 'anyone' | 'administrator';
    answer(exchange: Exchange): Promise<Requests[Name]['result']> | Requests[Name]['result'];
  };
};

function isLimited({ registry, policies }: Daemon, caller: Caller): boolean {
  if (caller.neighbourhood === undefined) return false;
  const neighbourhood = registry.get(caller.neighbourhood);
  return !neighbourhood || policies.limits(neighbourhood);
}

export function isAdministrator(daemon: Daemon, caller: Caller): boolean {
  return caller.uid === 0 && !isLimited(daemon, caller);
}

/** Root sees everything, a user their own, and a limited caller its own tree. */
function scopeOf(daemon: Daemon, caller: Caller): { uid?: number; within?: number } {
  if (!isLimited(daemon, caller)) return caller.uid === 0 ? {} : { uid: caller.uid };
  const own = daemon.registry.get(caller.neighbourhood);
  return { within: own ? treeOf(own) : caller.neighbourhood };
}

function summarise(generation: Generation | undefined): PolicySummary | undefined {
  if (!generation) return undefined;
  const { source, policy } = generation;
  const rules = policy.rules.map(({ id, mode }) => ({
    rule: id,
    mode: source.layer === 'dry-run' ? 'audit' : mode,
  }));
  return { source: source.file, appliedAt: source.appliedAt, rules };
}

function knownTag(written: string, generations: Generation[]): string {
  for (const { policy } of generations) {
    const tag = findTag(written, policy.tags);
    if (tag !== undefined) return tag;
  }
  const tags = new Set(generations.flatMap(({ policy }) => [...policy.tags.keys()]));
  throw new Refusal(
    'usage',
    `the policy has no tag "${written}"; ${didYouMean(written, tags, 'the tags are')}`,
  );
}

async function streamLog({ daemon, caller, body, send, closed }: Exchange): Promise<Record<string, never>> {
  const { since, verdict, follow } = readLogRequest(body);
  const scope = scopeOf(daemon, caller);
  let wake = (): void => {};
  const stopListening = daemon.journal.onWritten(() => wake());
  closed.addEventListener('abort', () => wake());
  try {
    await daemon.catchUp();
    for (let after = 0; !closed.aborted; ) {
      const written = new Promise<void>((resolve) => {
        wake = resolve;
      });
      const events = await daemon.journal.read({ ...scope, since, verdict, after, limit: LOG_PAGE });
      await send(events);
      after = events.at(-1)?.id ?? after;
      if (events.length === LOG_PAGE) continue;
      if (!follow) break;
      await written;
    }
    return {};
  } finally {
    stopListening();
  }
}

export const REQUESTS: Handlers = {
  status: {
    who: 'anyone',
    async answer({ daemon }) {
      daemon.reap();
      await daemon.catchUp();
      const counts = await daemon.journal.counts().catch(() => ({ denied: 0, wouldDeny: 0 }));
      return {
        daemonPid: process.pid,
        release: RELEASE,
        policy: summarise(daemon.policies.get('applied')),
        dryRunPolicy: summarise(daemon.policies.get('dry-run')),
        neighbourhoods: daemon.registry.all().length,
        ...counts,
        lostEvents: daemon.pump.lost(),
        faults: daemon.faults.current(),
      };
    },
  },

  ps: {
    who: 'anyone',
    answer({ daemon, caller }) {
      const { registry, policies } = daemon;
      const { uid, within } = scopeOf(daemon, caller);
      const visible = (each: Neighbourhood): boolean =>
        (uid === undefined || each.uid === uid) && (within === undefined || each.lineage.includes(within));
      daemon.reap();
      return registry
        .all()
        .filter(visible)
        .map((each) => ({
          id: each.id,
          parent: each.lineage.at(-2) ?? null,
          pid: each.pid,
          exe: each.exe,
          user: each.user,
          workspace: each.places.workspace === undefined ? null : fromBytes(each.places.workspace),
          tags: each.tags.map((name) => ({ name, source: each.source })),
          tasks: registry.tasksIn(each.id),
          limited: policies.limits(each),
        }));
    },
  },

  log: { who: 'anyone', answer: streamLog },

  run: {
    who: 'anyone',
    answer({ daemon, caller, body }) {
      const { policies, registry, faults } = daemon;
      const request = readRunRequest(body);
      if (policies.all().length === 0)
        throw new Refusal('cannot', 'no policy is loaded; run "sudo agentguard apply"');
      const neighbourhood = registry.found(caller, {
        ...request,
        tag: knownTag(request.tag, policies.all()),
      });
      policies.bind(neighbourhood);
      daemon.observeHost();
      faults.attempt('homes and links', () => policies.refresh());
      return {
        id: neighbourhood.id,
        environment: policies.get('applied')?.policy.environment ?? { drop: [], keep: [] },
        enforced: policies.limits(neighbourhood),
      };
    },
  },

  preview: {
    who: 'administrator',
    async answer({ daemon, body }) {
      const policy = await parsePolicy(readPolicyRequest(body).text);
      return diffPolicies(daemon.policies.get('applied')?.policy, policy);
    },
  },

  apply: {
    who: 'administrator',
    async answer({ daemon, body }) {
      const { text, source, dryRun } = readPolicyRequest(body);
      const layer = dryRun ? 'dry-run' : 'applied';
      const policy = await parsePolicy(text);
      daemon.observeHost();
      daemon.policies.apply(layer, text, source, policy);
      daemon.faults.clear(`${layer} policy`);
      daemon.log.info({ source, layer, rules: policy.rules.length }, 'policy applied');
      return { endedDryRun: !dryRun && daemon.policies.endDryRun() };
    },
  },

  endDryRun: {
    who: 'administrator',
    answer({ daemon }) {
      daemon.policies.endDryRun();
      return {};
    },
  },

  stop: {
    who: 'administrator',
    answer({ closed }) {
      closed.addEventListener('abort', () => process.kill(process.pid, 'SIGTERM'));
      return {};
    },
  },
};
