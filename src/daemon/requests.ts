/** Every request of the control socket, and who may make it. */
import { type PolicySummary, Refusal, type RequestName } from '../control/protocol.js';
import { releaseId } from '../host/release.js';
import type { Neighbourhood } from '../neighbourhoods/neighbourhood.js';
import { fromBytes } from '../policy/bytes.js';
import { diffPolicies } from '../policy/diff.js';
import { didYouMean } from '../policy/suggest.js';
import { findTag } from '../policy/tags.js';
import { type Handlers, scopeOf } from './exchange.js';
import type { Generation } from './generation.js';
import { JOURNAL_REQUESTS } from './journal-requests.js';
import { parsePolicy } from './policies.js';
import { RECEIPT_REQUESTS } from './receipt-requests.js';
import { readPolicyRequest, readRunRequest } from './request-bodies.js';

/** Read at start, so that it stays this daemon's own when the package is upgraded. */
const RELEASE = releaseId();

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

export const REQUESTS: Handlers<RequestName> = {
  ...JOURNAL_REQUESTS,
  ...RECEIPT_REQUESTS,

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
        lostEvents: daemon.pump.lost() + daemon.receipts.lost(),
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
