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
      daemon.policies.apply(layer, text, source, policy);
      daemon.faults.clear(`${layer} policy`);
      daemon.log.info({ source, layer, rules: policy.rules.length }, 'policy applied');
      const endedDryRun = !dryRun && daemon.policies.endDryRun();
      await daemon.policyChanged();
      return { endedDryRun };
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
