/** Every request of the control socket, and who may make it. */
import { type PolicySummary, Refusal, type RequestName } from '../control/protocol.js';
import { releaseId } from '../host/release.js';
import { countShortages } from '../kernel/shortages.js';
import { didYouMean } from '../policy/suggest.js';
import { findTag } from '../policy/tags.js';
import { BROKER_REQUESTS } from './broker-requests.js';
import { CLASSIFIER_REQUESTS } from './classifier-requests.js';
import { CONFIG_REQUESTS } from './config-requests.js';
import { type Handlers, scopeOf } from './exchange.js';
import type { Generation } from './generation.js';
import { JOURNAL_REQUESTS } from './journal-requests.js';
import { POLICY_REQUESTS } from './policy-requests.js';
import { RECEIPT_REQUESTS } from './receipt-requests.js';
import { processId, readRunRequest, text } from './request-bodies.js';
import { summariseNeighbourhoods } from './summaries.js';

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
  if (generations.length === 0)
    throw new Refusal('cannot', 'no policy is loaded; run "sudo agentguard apply"');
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
  ...BROKER_REQUESTS,
  ...CLASSIFIER_REQUESTS,
  ...JOURNAL_REQUESTS,
  ...POLICY_REQUESTS,
  ...RECEIPT_REQUESTS,
  ...CONFIG_REQUESTS,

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
        lostActivity: daemon.pump.lostActivity(),
        shortages: countShortages(),
        faults: daemon.faults.current(),
      };
    },
  },

  ps: {
    who: 'anyone',
    answer: ({ daemon, caller }) => summariseNeighbourhoods(daemon, scopeOf(daemon, caller)),
  },

  run: {
    who: 'anyone',
    async answer({ daemon, caller, body }) {
      const { policies, registry, faults } = daemon;
      const request = readRunRequest(body);
      const neighbourhood = registry.found(caller, {
        ...request,
        tag: knownTag(request.tag, policies.all()),
        source: 'declared',
      });
      policies.bind(neighbourhood);
      daemon.observeHost();
      faults.attempt('homes and links', () => policies.refresh());
      await daemon.configStore.prepare(neighbourhood);
      return {
        id: neighbourhood.id,
        environment: policies.get('applied')?.policy.environment ?? { drop: [], keep: [] },
        enforced: policies.limits(neighbourhood),
        granted: daemon.broker.leasing.take({ ...caller, neighbourhood: neighbourhood.id }),
      };
    },
  },

  tag: {
    who: 'administrator',
    answer({ daemon: { policies, recognition, log }, body }) {
      const [pid, tag] = [processId(body.pid), knownTag(text(body.tag, 'tag'), policies.all())];
      const founded = recognition.declare(pid, tag);
      log.info({ process: pid, tag }, 'tagged by hand');
      return {
        tag,
        neighbourhoods: founded.map(({ id }) => id),
        limited: founded.some((each) => policies.limits(each)),
      };
    },
  },

  untag: {
    who: 'administrator',
    answer({ daemon, body }) {
      const processes = daemon.recognition.untag(processId(body.pid));
      daemon.log.info({ process: body.pid, processes }, 'untagged by hand');
      return { processes };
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
