/** The requests that change the policy. */
import * as v from 'valibot';
import { Refusal } from '../../control/protocol.js';
import { flag, noBody, request, text } from '../../control/request.js';
import { diffPolicies } from '../../policy/changes/diff.js';
import { runTests } from '../../policy/run-tests.js';
import type { Needs } from '../core.js';
import { parsePolicy } from './parse.js';

/** `source` is the file's name, for `status`. */
export const policyBody = v.object({ text: v.string(), source: text, dryRun: flag });

export function policyRequests({
  faults,
  hostWatch,
  loader,
  log,
  policies,
  services,
}: Needs<'faults' | 'hostWatch' | 'loader' | 'log' | 'policies' | 'services'>) {
  return {
    preview: request('administrator', policyBody, async ({ body }) => {
      const policy = await parsePolicy(body.text);
      return diffPolicies(policies.get('applied')?.policy, policy);
    }),

    apply: request('administrator', policyBody, async ({ body: { text, source, dryRun } }) => {
      const slot = dryRun ? 'dry-run' : 'applied';
      const policy = await parsePolicy(text);
      const [failed] = runTests(policy);
      if (failed) throw new Refusal('no', `line ${failed.line}: ${failed.message}`);
      hostWatch.observe();
      const changed = await loader.apply(slot, text, source, policy);
      faults.clear(`${slot} policy`);
      log.info({ source, slot, rules: policy.rules.length, changed }, 'policy applied');
      const endedDryRun = !dryRun && (await loader.endDryRun());
      await services.policyChanged();
      return { endedDryRun, changed: changed || endedDryRun };
    }),

    /** Reloads the stored policies. `loaded` is false if there are none. */
    reload: request('administrator', noBody, async () => {
      hostWatch.observe();
      await loader.resume('applied');
      faults.clear('applied policy');
      // A dry run protects nothing, so its failure must not hold up what waits for the policy.
      await loader.resume('dry-run').then(
        () => faults.clear('dry-run policy'),
        (error: Error) => faults.report('dry-run policy', error, { lasting: true }),
      );
      await services.policyChanged();
      return { loaded: policies.all().length > 0 };
    }),

    endDryRun: request('administrator', noBody, async () => {
      await loader.endDryRun();
      await services.policyChanged();
    }),
  };
}
