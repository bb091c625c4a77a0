/** The `secrets` section: who gets a handle, and what the gateway does with the secret. */
import { quote } from '../diagnostics.js';
import type { Grant, SecretGrant } from '../model.js';
import { Mistake } from '../read/reporter.js';
import { field, type TextNode, type YamlNode } from '../read/yaml.js';
import { entriesOf, type GrantContext, parseDuration, readGrant, readText } from './grant-reader.js';
import { readHttpGrant } from './http-grant.js';
import { readSshGrant } from './ssh-grant.js';

const DEFAULT_TTL_SECONDS = 15 * 60;
const SHORTEST_TTL_SECONDS = 5;

function parseTtl(text: string): number {
  const seconds = parseDuration(text);
  if (seconds >= SHORTEST_TTL_SECONDS) return seconds;
  throw new Mistake(`a lease of under ${SHORTEST_TTL_SECONDS}s could lapse before it is renewed`);
}

function parseRate(text: string): SecretGrant['rate'] {
  const [, count, amount, unit] =
    /^([1-9]\d{0,8}) ?(?:\/|per |an? ) ?(\d*) ?([a-z]+)$/i.exec(text.trim()) ?? [];
  if (unit) return { count: Number(count), seconds: parseDuration(`${amount || 1}${unit}`) };
  throw new Mistake(`${quote(text)} is not a rate`, 'write requests and a time, as in 60/minute or 1000/day');
}

function readSecret(key: TextNode, node: YamlNode, context: GrantContext): SecretGrant | undefined {
  const { reporter } = context;
  const grant = readGrant(key, node, context);
  const [ssh, knownHosts] = [field(node, 'ssh'), field(node, 'known_hosts')];
  if (knownHosts && !ssh) reporter.error(knownHosts, '"known_hosts" goes with "ssh"', 'remove it');
  const terms = ssh ? readSshGrant(node, reporter) : readHttpGrant(key, node, reporter);
  const ttlSeconds = readText(field(node, 'ttl'), reporter, parseTtl) ?? DEFAULT_TTL_SECONDS;
  const rate = readText(field(node, 'rate'), reporter, parseRate);
  return terms && { ...grant, tags: field(node, 'for') ? grant.tags : ['agent'], ...terms, ttlSeconds, rate };
}

function plainlyOverlap(one: Grant, other: Grant): boolean {
  const share = (part: 'tags' | 'users' | 'groups') => one[part].some((each) => other[part].includes(each));
  return share('tags') && (share('users') || share('groups'));
}

export function readSecrets(section: YamlNode | undefined, context: GrantContext): Map<string, SecretGrant> {
  const secrets = new Map<string, SecretGrant>();
  const setters = new Map<string, SecretGrant>();
  for (const { key, value } of entriesOf(section, context.reporter)) {
    const secret = readSecret(key, value, context);
    if (!secret) continue;
    secrets.set(secret.name, secret);
    const clash = secret.variables.find(([name]) => {
      const earlier = setters.get(name);
      return earlier && secret.kind !== 'ssh' && plainlyOverlap(earlier, secret);
    })?.[0];
    if (clash) {
      context.reporter.warn(
        key,
        `"${setters.get(clash)?.name}" sets ${clash} too, and this one's value replaces it`,
        'give each secret variables of its own',
      );
    }
    for (const [name] of secret.variables) setters.set(name, secret);
  }
  return secrets;
}
