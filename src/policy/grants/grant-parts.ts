/** All that a grant says, as text, so that `apply` can show a change and knows when to ask. */
import type { ActionGrant, Grant, HttpGrant, Policy, SecretGrant } from '../model.js';
import { describePattern } from './request-pattern.js';
import { describeTarget } from './ssh-grant.js';

/** The named parts of something, each with what it holds. */
export type Parts = Record<string, string[]>;

function granteeParts({ tags, users, groups }: Grant): Parts {
  return { 'for ': tags, 'user ': users, 'group ': groups };
}

function httpParts({ upstreams, intercept, ca, proxy, allow, except, push, ask }: HttpGrant): Parts {
  return {
    'upstream ': upstreams.map(({ origin, path }) => origin + path),
    'intercepting ': intercept ? upstreams.map(({ origin }) => origin) : [],
    'trusting ': [ca ?? "the system's authorities"],
    'proxy ': proxy ? [`${proxy.origin}${proxy.secret ? `, with the secret ${proxy.secret}` : ''}`] : [],
    'header ': upstreams.map(({ header }) =>
      header ? `${header.name}: ${header.template}` : 'an AWS signature',
    ),
    'allow ': allow.flatMap(describePattern),
    // One value, so that taking an exception away counts as granting more.
    'except ': [except.flatMap(describePattern).join(', ') || 'nothing'],
    'push ': push ?? ['any ref'],
    'ask ': ask === undefined ? [] : [ask === true ? 'the user' : `the group ${ask}`],
  };
}

function secretParts(secret: SecretGrant): Parts {
  const { variables, ttlSeconds, rate } = secret;
  return {
    ...granteeParts(secret),
    ...(secret.kind === 'http'
      ? httpParts(secret)
      : { 'ssh ': secret.targets.map(describeTarget), 'host keys from ': [secret.knownHosts] }),
    'env ': variables.map(([name, template]) => `${name}=${template}`),
    'ttl ': [`${ttlSeconds}s`],
    'rate ': [rate ? `${rate.count} in ${rate.seconds}s` : 'unlimited'],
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
