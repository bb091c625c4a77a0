/** All that a grant says, as text, so that `apply` can show a change and knows when to ask. */
import type { ActionGrant, Grant, Policy, SecretGrant } from '../model.js';

/** The named parts of something, each with what it holds. */
export type Parts = Record<string, string[]>;

function granteeParts({ tags, users, groups }: Grant): Parts {
  return { 'for ': tags, 'user ': users, 'group ': groups };
}

function secretParts(secret: SecretGrant): Parts {
  const { upstream, ca, header, variables, allow, ttlSeconds } = secret;
  return {
    ...granteeParts(secret),
    'upstream ': [upstream.origin + upstream.path],
    'trusting ': [ca ?? "the system's authorities"],
    'header ': [`${header.name}: ${header.template}`],
    'env ': variables.map(([name, template]) => `${name}=${template}`),
    'allow ': allow.flatMap(({ methods, path }) => methods.map((method) => `${method} ${path}`)),
    'ttl ': [`${ttlSeconds}s`],
  };
}

function actionParts(action: ActionGrant): Parts {
  const { run, args, user, secrets, timeoutSeconds } = action;
  return {
    ...granteeParts(action),
    'run ': [JSON.stringify(run)],
    'arg ': [...args].map(
      ([name, { schema, fallback }]) => `${name} ${JSON.stringify({ ...schema, default: fallback })}`,
    ),
    'as ': [user],
    'secret ': secrets.map(([variable, secret]) => `${variable}=${secret}`),
    'timeout ': [`${timeoutSeconds}s`],
  };
}

/** Returns each grant's parts by its heading, such as "secret NAME". */
export function grantsOf({ secrets, actions }: Policy): Map<string, Parts> {
  return new Map([
    ...[...secrets.values()].map((secret) => [`secret ${secret.name}`, secretParts(secret)] as const),
    ...[...actions.values()].map((action) => [`action ${action.name}`, actionParts(action)] as const),
  ]);
}

/** Whether `after` may grant more. False only if each grant is an old one, perhaps with parts removed. */
export function grantsMore(before: Policy | undefined, after: Policy): boolean {
  const old = before && grantsOf(before);
  return [...grantsOf(after)].some(([heading, parts]) =>
    Object.entries(parts).some(([label, values]) => {
      const known = new Set(old?.get(heading)?.[label]);
      return values.some((value) => !known.has(value));
    }),
  );
}
