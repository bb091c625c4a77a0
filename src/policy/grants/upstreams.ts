/** A grant's servers, and how the secret is sent to each. */
import type { HttpGrant, Upstream } from '../model.js';
import { Mistake, type Reporter } from '../read/reporter.js';
import { field, type YamlNode } from '../read/yaml.js';
import { parseGrantName, readText } from './grant-reader.js';
import type { Preset } from './presets.js';
import { pathFault } from './request-pattern.js';

const FRAMING_HEADERS =
  /^(host|connection|content-length|transfer-encoding|accept-encoding|upgrade|te|expect)$/;
const HEADER_FORMS = 'write x-api-key, "authorization: Bearer {}" or "authorization: Basic USER:{}"';

function parseUpstream(text: string): Upstream {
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

function parseHeader(text: string): Upstream['header'] {
  const foreign = /[^ -~]/u.exec(text.trim());
  if (foreign) {
    const code = foreign[0].codePointAt(0)?.toString(16).toUpperCase().padStart(4, '0');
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

/** Returns none if the grant and its preset leave the upstream or the header unsaid. */
export function readUpstreams(node: YamlNode, preset: Preset | undefined, reporter: Reporter): Upstream[] {
  const own = readText(field(node, 'upstream'), reporter, (text, place) => {
    const parsed = parseUpstream(text);
    if (preset && new Set(preset.upstreams.map(({ url }) => url)).size > 1)
      throw new Mistake(
        `the preset "${preset.name}" has several upstreams`,
        'write this grant with no preset',
      );
    if (parsed.origin.startsWith('http:'))
      reporter.warn(place, 'the secret is sent over plain http, where others can read it', 'use https');
    return parsed;
  });
  const header = readText(field(node, 'header'), reporter, parseHeader);
  if (!preset) return own && header ? [{ ...own, header }] : [];
  return preset.upstreams.flatMap(({ url, path = '', header: written }) => {
    const origin = own?.origin ?? url;
    const sent = header ?? (written ? parseHeader(written) : undefined);
    return origin === undefined ? [] : { origin, path: (own?.path ?? '') + path, header: sent };
  });
}

function parseProxy(text: string): string {
  const url = /^https?:\/\/[^/?#\s]+\/?$/i.test(text) && URL.canParse(text) ? new URL(text) : undefined;
  if (!url)
    throw new Mistake(
      'the proxy is not one http or https URL',
      'for example: http://proxy.corp.example:3128',
    );
  if (!url.username && !url.password) return url.origin;
  throw new Mistake(
    'the proxy holds a user or a password, and every user can read the policy',
    'store USER:PASSWORD as a secret, and write proxy: { url: URL, secret: NAME }',
  );
}

export function readProxy(node: YamlNode | undefined, reporter: Reporter): HttpGrant['proxy'] {
  const origin = readText(field(node, 'url') ?? node, reporter, parseProxy);
  const secret = readText(field(node, 'secret'), reporter, parseGrantName);
  return origin === undefined ? undefined : { origin, secret };
}
