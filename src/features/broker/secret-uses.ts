/** Which stored secrets a policy relies on. */
import type { Policy } from '../../policy/model.js';
import { notStored, type SecretStore } from './secret-store.js';

export interface SecretUse {
  secret: string;
  /** "gateway", or "action NAME". */
  by: string;
}

export function secretUsesOf({ secrets, actions }: Policy): SecretUse[] {
  return [
    ...[...secrets.keys()].map((secret) => ({ secret, by: 'gateway' })),
    ...[...actions.values()].flatMap((action) =>
      action.secrets.map(([, secret]) => ({ secret, by: `action ${action.name}` })),
    ),
  ];
}

/** Returns a warning for each secret that the policy grants and the store lacks. */
export function missingSecretWarnings(policy: Policy, store: SecretStore): string[] {
  const names = new Set(secretUsesOf(policy).map(({ secret }) => secret));
  return [...names].filter((name) => !store.has(name)).map(notStored);
}
