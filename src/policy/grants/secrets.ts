/** The `secrets` section: who gets a handle, and where the gateway swaps it for the secret. */
import { quote } from '../diagnostics.js';
import type { Grant, SecretGrant } from '../model.js';
import { Mistake, type Reporter } from '../read/reporter.js';
import { field, type TextNode, type YamlNode } from '../read/yaml.js';
import {
  entriesOf,
  type GrantContext,
  parseDuration,
  parseVariableName,
  readEach,
  readGrant,
  readText,
} from './grant-reader.js';
import { ANY_REQUEST, parseRequestPattern, pathFault } from './request-pattern.js';

const DEFAULT_TTL_SECONDS = 15 * 60;
const SHORTEST_TTL_SECONDS = 5;
const FRAMING_HEADERS =
  /^(host|connection|content-length|transfer-encoding|accept-encoding|upgrade|te|expect)$/;
const HEADER_FORMS = 'write x-api-key, "authorization: Bearer {}" or "authorization: Basic USER:{}"';

function parseUpstream(text: string): SecretGrant['upstream'] {
  if (!/^https?:\/\/[^/]/i.test(text) || /[\s*\\{}$]/.test(text) || !URL.canParse(text))
    throw new Mistake('the upstream is not one http or https URL', 'for example: https://api.anthropic.com');
  const url = new URL(text);
  if (url.username || url.password)
    throw new Mistake(
      'the upstream holds a user or a password',
      'remove it, and use "header" for basic auth',
    );
  if (/[?#]/.test(text)) throw new Mistake('the upstream has a query or a fragment', 'remove it');
  const fault = pathFault(url.pathname);
  if (fault) throw new Mistake(`the upstream's path ${fault}`);
  return { origin: url.origin, path: url.pathname.replace(/\/$/, '') };
}

function parseHeader(text: string): SecretGrant['header'] {
  const foreign = /[^ -~]/.exec(text.trim());
  if (foreign) {
    const code = foreign[0].charCodeAt(0).toString(16).toUpperCase().padStart(4, '0');
    throw new Mistake(`a header takes only printable ASCII, and this has U+${code}`, HEADER_FORMS);
  }
  const [, written = '', template = '{}'] = /^([\w-]+) *(?:: *(.*))?$/.exec(text.trim()) ?? [];
  const name = written.toLowerCase();
  if (!name || name === 'basic' || name === 'bearer') throw new Mistake('this is not a header', HEADER_FORMS);
  if (FRAMING_HEADERS.test(name))
    throw new Mistake(`the header "${name}" cannot carry a secret`, HEADER_FORMS);
  if (template.split('{}').length !== 2)
    throw new Mistake(
      'the header needs one {} for the secret, whose value never goes in a policy',
      HEADER_FORMS,
    );
  return { name, template };
}

function parseTemplate(text: string): string {
  const [unknown] = /(?<!\$)\{(?!(?:key|url|host)\})\w*\}/.exec(text) ?? [];
  if (unknown) throw new Mistake(`${quote(unknown)} stands for nothing`, 'use {key}, {url} or {host}');
  if (/\p{Cc}/u.test(text)) throw new Mistake('this has a control character');
  return text;
}

/** npm takes a registry's token from a variable with the registry's address in its name. */
function parseNameTemplate(text: string): string {
  return /^[A-Za-z_]([\w/:.@-]|\{host\}){0,199}$/.test(text) ? text : parseVariableName(text);
}

function readVariables(env: YamlNode | undefined, reporter: Reporter): SecretGrant['variables'] {
  const variables = new Map<string, string>();
  const add = (node: YamlNode | undefined, parseName: (text: string) => string, template: string): void =>
    readText(node, reporter, (text) => {
      if (variables.has(parseName(text))) throw new Mistake(`${text} is set twice`);
      variables.set(text, template);
    });
  add(field(env, 'key'), parseVariableName, '{key}');
  add(field(env, 'url'), parseVariableName, '{url}');
  for (const { key, value } of entriesOf(field(env, 'set'), reporter))
    add(key, parseNameTemplate, readText(value, reporter, parseTemplate) ?? '');
  const carriers = [...variables].filter(([, template]) => template.includes('{key}'));
  if (!env || reporter.hasErrors) return [...variables];
  if (carriers.length === 0)
    reporter.error(env, 'no variable gets the handle', 'add "key", or use {key} in "set"');
  else if (!carriers.some(([name]) => /^\w+$/.test(name)))
    reporter.warn(
      env,
      'sh drops a variable with such a name, so what it starts gets no handle',
      'also put the handle in a variable with a plain name; for npm, add "key: npm_config_otp"',
    );
  return [...variables];
}

function parseTtl(text: string): number {
  const seconds = parseDuration(text);
  if (seconds >= SHORTEST_TTL_SECONDS) return seconds;
  throw new Mistake(`a lease of under ${SHORTEST_TTL_SECONDS}s could lapse before it is renewed`);
}

function parseAuthority(text: string): string {
  if (text.startsWith('/')) return text;
  throw new Mistake(`${quote(text)} is not a full path`, 'name a file of certificates in PEM form');
}

function readSecret(key: TextNode, node: YamlNode, context: GrantContext): SecretGrant | undefined {
  const { reporter } = context;
  const grant = readGrant(key, node, context);
  const upstream = readText(field(node, 'upstream'), reporter, (text, place) => {
    const parsed = parseUpstream(text);
    if (parsed.origin.startsWith('http:'))
      reporter.warn(place, 'the secret is sent over plain http, where others can read it', 'use https');
    return parsed;
  });
  const header = readText(field(node, 'header'), reporter, parseHeader);
  const allowed = field(node, 'allow');
  const rest = {
    ca: readText(field(node, 'ca'), reporter, parseAuthority),
    variables: readVariables(field(node, 'env'), reporter),
    allow: allowed
      ? readEach(allowed, reporter, (text) => parseRequestPattern(text, upstream?.path ?? ''))
      : [ANY_REQUEST],
    ttlSeconds: readText(field(node, 'ttl'), reporter, parseTtl) ?? DEFAULT_TTL_SECONDS,
  };
  if (!upstream || !header) return undefined;
  if (!allowed) {
    reporter.warn(
      key,
      'without "allow", the handle can do all that the secret can, such as make another key',
      'list the requests, as in allow: ["POST /v1/messages*"]',
    );
  }
  return { ...grant, upstream, header, ...rest };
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
      return earlier && plainlyOverlap(earlier, secret);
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
