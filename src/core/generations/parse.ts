import { Refusal } from '../../control/protocol.js';
import type { Policy } from '../../policy/model.js';
import { type LoadOptions, loadPolicy } from '../../policy/read/load.js';

/** Throws a refusal with the first error. A stored policy must load even if a rule of it protects nothing. */
export async function parsePolicy(text: string, layerOf?: LoadOptions['layerOf']): Promise<Policy> {
  const { policy, diagnostics } = await loadPolicy(text, { keepIdleRules: true, layerOf });
  if (policy) return policy;
  const first = diagnostics.find(({ severity }) => severity === 'error');
  throw new Refusal('usage', `line ${first?.line}: ${first?.message}`);
}
