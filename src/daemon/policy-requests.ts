import type { PolicyRequests } from '../control/policy-requests.js';
import { diffPolicies } from '../policy/diff.js';
import type { Handlers } from './exchange.js';
import { parsePolicy } from './policies.js';
import { readPolicyRequest } from './request-bodies.js';

export const POLICY_REQUESTS: Handlers<keyof PolicyRequests> = {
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
      const changed = daemon.policies.apply(layer, text, source, policy);
      daemon.faults.clear(`${layer} policy`);
      daemon.log.info({ source, layer, rules: policy.rules.length, changed }, 'policy applied');
      const endedDryRun = !dryRun && daemon.policies.endDryRun();
      await daemon.policyChanged();
      return { endedDryRun, changed: changed || endedDryRun };
    },
  },

  reload: {
    who: 'administrator',
    async answer({ daemon }) {
      daemon.observeHost();
      await daemon.policies.resume('applied');
      daemon.faults.clear('applied policy');
      // A dry run protects nothing, so its failure must not hold up what waits for the policy.
      await daemon.policies.resume('dry-run').then(
        () => daemon.faults.clear('dry-run policy'),
        (error: Error) => daemon.faults.report('dry-run policy', error, { lasting: true }),
      );
      await daemon.policyChanged();
      return { loaded: daemon.policies.all().length > 0 };
    },
  },

  endDryRun: {
    who: 'administrator',
    async answer({ daemon }) {
      daemon.policies.endDryRun();
      await daemon.policyChanged();
      return {};
    },
  },
};
