import { Refusal } from '../../control/protocol.js';
import type { Policy } from '../../policy/model.js';
import { loadPolicy } from '../../policy/read/load.js';

/** Throws a refusal with the first error. A stored policy must load even if a rule of it protects nothing. */
export async function parsePolicy(text: string): Promise<Policy> {
  const { policy, diagnostics } = await loadPolicy(text, { keepIdleRules: true });
  if (policy) return policy;
  const first = diagnostics.find(({ severity }) => severity === 'error');
  throw new Refusal('usage', `line ${first?.line}: ${first?.message}`);
}
