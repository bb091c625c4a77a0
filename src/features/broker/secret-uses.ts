/** Which stored secrets a policy relies on. */
import type { ImportSource, Policy, SecretGrant } from '../../policy/model.js';
import { formOf, type SecretForm } from './secret-forms.js';
import { notStored, type SecretStore } from './secret-store.js';

export interface SecretUse {
  secret: string;
  /** "gateway", "proxy of NAME" or "action NAME". */
  by: string;
  form?: SecretForm;
  importFrom?: ImportSource;
}

export function useByGateway(grant: SecretGrant): SecretUse {
  const importFrom = grant.kind === 'http' ? grant.importFrom : undefined;
  return { secret: grant.name, by: 'gateway', form: formOf(grant), importFrom };
}

export function secretUsesOf({ secrets, actions }: Policy): SecretUse[] {
  return [
    ...[...secrets.values()].flatMap((grant) => {
      const login = grant.kind === 'http' ? grant.proxy?.secret : undefined;
      return [useByGateway(grant), ...(login ? [{ secret: login, by: `proxy of ${grant.name}` }] : [])];
    }),
    ...[...actions.values()].flatMap((action) =>
      action.secrets.map(([, secret]) => ({ secret, by: `action ${action.name}` })),
    ),
  ];
}

/** For a grant of the gateway's, which a user's own value can serve too. */
export function notSupplied(name: string): string {
  return `${notStored(name)}, or without sudo a user's own`;
}

/** Returns a warning for each secret that the policy grants and nobody has stored. */
export function missingSecretWarnings(policy: Policy, store: SecretStore): string[] {
  const missing = secretUsesOf(policy).filter(
    ({ secret, form }) => !store.has(secret) && !(form && store.usersWith(secret).length > 0),
  );
  return [
    ...new Map(
      missing.map(({ secret, form }) => [secret, (form ? notSupplied : notStored)(secret)]),
    ).values(),
  ];
}
