/** Turns leases into changes to an environment, keeping what the user had set for other servers. */
import { createHash, randomUUID } from 'node:crypto';
import { mkdirSync, readFileSync, renameSync, writeFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { attempt } from '../../base/attempt.js';
import type { ClientSettings } from '../../features/broker/variables.js';
import { hostOf } from '../../policy/grants/origins.js';
import { INTERCEPT_AUTHORITIES, INTERCEPT_BUNDLE } from '../../sys/locations.js';
import { CommandError, describeSystemError, EXIT } from '../exit.js';

/** OpenSSL, Go and Rust; curl; Python's requests; and the AWS CLI. Each replaces the system's authorities. */
const BUNDLE_VARIABLES = ['SSL_CERT_FILE', 'CURL_CA_BUNDLE', 'REQUESTS_CA_BUNDLE', 'AWS_CA_BUNDLE'];
/** These would override a program's own settings, so they are changed only if the user has set them. */
const OVERRIDING_VARIABLES = [
  ...['GIT_SSL_CAINFO', 'PIP_CERT', 'CARGO_HTTP_CAINFO', 'npm_config_cafile', 'NPM_CONFIG_CAFILE'],
  ...['CODEX_CA_CERTIFICATE', 'DENO_CERT', 'NIX_SSL_CERT_FILE'],
];
const NODE_VARIABLE = 'NODE_EXTRA_CA_CERTS';
const PEM_BLOCK = /-----BEGIN (TRUSTED )?CERTIFICATE-----[^-]+-----END (TRUSTED )?CERTIFICATE-----/g;

/** A variable's new value, or undefined to take it away. */
export type Changes = Map<string, string | undefined>;
type Lookup = (name: string) => string | undefined;

/** Returns a file with the authorities of all these files. It is named by its contents, so it can be shared. */
function mergedBundle(files: string[]): string {
  const blocks = files.flatMap((file) => attempt(() => readFileSync(file, 'latin1'))?.match(PEM_BLOCK) ?? []);
  const contents = `${[...new Set(blocks)].join('\n')}\n`;
  const directory = `${process.env.XDG_CACHE_HOME || `${homedir()}/.cache`}/agentguard`;
  const path = `${directory}/authorities-${createHash('sha256').update(contents).digest('hex').slice(0, 16)}.pem`;
  // An agent can write there, so a file that exists is neither believed nor followed.
  const draft = `${path}.${randomUUID()}`;
  try {
    mkdirSync(directory, { recursive: true });
    writeFileSync(draft, contents, { flag: 'wx' });
    renameSync(draft, path);
  } catch (error) {
    const cause = describeSystemError(error);
    throw new CommandError(
      `cannot add the gateway's authorities to yours, in ${directory}: ${cause}`,
      EXIT.cannot,
    );
  }
  return path;
}

function trustVariables(current: Lookup): { bundle: string; variables: [string, string][] } {
  const names = [...BUNDLE_VARIABLES, ...OVERRIDING_VARIABLES.filter(current)];
  const own = [...names, NODE_VARIABLE]
    .flatMap((name) => current(name) || [])
    .filter((file) => file !== INTERCEPT_BUNDLE && file !== INTERCEPT_AUTHORITIES);
  const merged = own.length > 0 ? mergedBundle([INTERCEPT_BUNDLE, ...own]) : undefined;
  const bundle = merged ?? INTERCEPT_BUNDLE;
  const variables = names.map((name): [string, string] => [name, bundle]);
  return { bundle, variables: [...variables, [NODE_VARIABLE, merged ?? INTERCEPT_AUTHORITIES]] };
}

/** A client that goes to a proxy would never reach the gateway. */
function proxyExceptions(origins: string[], current: Lookup): [string, string][] {
  if (!['https_proxy', 'HTTPS_PROXY', 'all_proxy', 'ALL_PROXY'].some(current)) return [];
  const hosts = origins.map((origin) => hostOf(origin).replace(/^\*/, ''));
  const listed = (current('no_proxy') ?? current('NO_PROXY'))?.split(',').filter(Boolean) ?? [];
  if (listed.includes('*')) return [];
  return ['no_proxy', 'NO_PROXY'].map((name) => [name, [...new Set([...listed, ...hosts])].join()]);
}

/** The empty helper first clears the user's own, which could not be read and must not store the handle. */
function gitSettings({ intercepted, git }: ClientSettings, bundle: string, keepsSsh: boolean): string[] {
  return [
    ...intercepted.map((origin) => `http.${origin}.sslCAInfo=${bundle}`),
    ...git.flatMap(({ origin, handle }) => [
      `credential.${origin}.helper=`,
      `credential.${origin}.helper=!f() { echo username=agentguard; echo password=${handle}; }; f`,
      ...(keepsSsh ? [] : [`git@${hostOf(origin)}:`, `ssh://git@${hostOf(origin)}/`]).map(
        (prefix) => `url.${origin}/.insteadOf=${prefix}`,
      ),
    ]),
  ];
}

/** Returns each lease's changes. Where two change one variable, the later holds both. */
export function changesFor(leases: ClientSettings[], inherited: Lookup): Changes[] {
  const all: Changes = new Map();
  const current: Lookup = (name) => (all.has(name) ? all.get(name) : inherited(name));
  const trust = leases.some(({ intercepted }) => intercepted.length > 0) && trustVariables(inherited);
  // With a key for ssh, a remote that is reached by ssh stays so.
  const keepsSsh = leases.some(({ variables }) => variables.some(([name]) => name === 'SSH_AUTH_SOCK'));
  return leases.map((lease) => {
    const unset = lease.unset.filter((name) => !all.has(name) && inherited(name) !== undefined);
    const changes: Changes = new Map([
      ...unset.map((name) => [name, undefined] as const),
      ...lease.variables,
    ]);
    if (trust && lease.intercepted.length > 0) {
      // The variable behind `git -c`. Unlike GIT_CONFIG_COUNT, it can be added to, and harnesses leave it alone.
      const settings = gitSettings(lease, trust.bundle, keepsSsh).map(
        (each) => `'${each.replaceAll("'", "'\\''")}'`,
      );
      changes.set(
        'GIT_CONFIG_PARAMETERS',
        [current('GIT_CONFIG_PARAMETERS') || [], settings].flat(2).join(' '),
      );
      for (const [name, value] of [...trust.variables, ...proxyExceptions(lease.intercepted, current)])
        changes.set(name, value);
    }
    for (const [name, value] of changes) all.set(name, value);
    return changes;
  });
}
