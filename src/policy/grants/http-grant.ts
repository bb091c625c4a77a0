/** A secret that the gateway sends with HTTP requests. */
import { quote } from '../diagnostics.js';
import type { HttpGrant, RequestPattern, Upstream } from '../model.js';
import type { Reporter } from '../read/reporter.js';
import { readAsk } from '../read/rule-reader.js';
import { field, type TextNode, textField, type YamlNode } from '../read/yaml.js';
import { parseRefPattern } from './git-refs.js';
import { parseFullPath, parseYesOrNo, readEach, readText } from './grant-reader.js';
import { type Preset, parsePreset } from './presets.js';
import { ANY_REQUEST, parseRequestPattern } from './request-pattern.js';
import { readProxy, readUpstreams } from './upstreams.js';
import { readVariables } from './variables.js';

type Terms = Omit<HttpGrant, 'name' | 'tags' | 'users' | 'groups' | 'ttlSeconds' | 'rate'>;

const EXAMPLES = {
  upstream: 'https://api.example.com',
  header: '"authorization: Bearer {}"',
  env: '{ key: API_TOKEN }',
};

/** A grant's own `allow` stands in place of the preset's requests, unless it also says `access`. */
function readRequests(
  node: YamlNode,
  preset: Preset | undefined,
  upstreams: Upstream[],
  reporter: Reporter,
): Pick<Terms, 'allow' | 'except'> {
  const [allowed, access] = [field(node, 'allow'), textField(node, 'access')];
  const parse = (text: string): RequestPattern => parseRequestPattern(text, upstreams);
  const [allow, except] = [
    readEach(allowed, reporter, parse),
    readEach(field(node, 'except'), reporter, parse),
  ];
  if (access && !preset)
    reporter.error(access, '"access" belongs to a preset', 'list the requests in "allow"');
  if (allowed && !access) return { allow, except };
  if (!preset) return { allow: [ANY_REQUEST], except };
  const writes = access?.text === 'write';
  if (access && writes && !preset.write)
    reporter.error(access, `the preset "${preset.name}" has no "write"`, 'list the requests in "allow"');
  const beneathUpstream = (text: string): RequestPattern =>
    parse(text.replace(/ (?=\/)/, ` ${upstreams.at(-1)?.path ?? ''}`));
  return {
    allow: [...[...preset.read, ...((writes && preset.write) || [])].map(beneathUpstream), ...allow],
    except: [...(preset.except ?? []).map(beneathUpstream), ...except],
  };
}

function requireKeys(
  key: TextNode,
  node: YamlNode,
  names: (keyof typeof EXAMPLES)[],
  reporter: Reporter,
): void {
  // A misspelled key has a better message of its own.
  for (const name of reporter.hasErrors ? [] : names.filter((each) => !field(node, each)))
    reporter.error(
      key,
      `${quote(key.text)} has no "${name}"`,
      `add it, for example: ${name}: ${EXAMPLES[name]}`,
    );
}

export function readHttpGrant(key: TextNode, node: YamlNode, reporter: Reporter): Terms | undefined {
  const preset = readText(field(node, 'preset'), reporter, parsePreset);
  const upstreams = readUpstreams(node, preset, reporter);
  const [interceptNode, pushNode] = [field(node, 'intercept'), field(node, 'push')];
  const intercept = readText(interceptNode, reporter, parseYesOrNo) ?? preset !== undefined;
  const terms = {
    intercept,
    ca: readText(field(node, 'ca'), reporter, (text) => parseFullPath(text, 'certificates in PEM form')),
    proxy: readProxy(field(node, 'proxy'), reporter),
    variables: readVariables(field(node, 'env'), preset?.env ?? {}, reporter),
    ...readRequests(node, preset, upstreams, reporter),
    push: pushNode || preset?.git ? readEach(pushNode, reporter, parseRefPattern) : undefined,
    ask: readAsk(node, 'may not', reporter),
    unset: preset?.unset ?? [],
    files: Object.entries(preset?.files ?? {}),
    importFrom: preset?.import,
  };
  const [first, ...others] = upstreams;
  if (preset) requireKeys(key, node, first ? [] : ['upstream'], reporter);
  else
    requireKeys(
      key,
      node,
      intercept && pushNode ? ['upstream', 'header'] : ['upstream', 'header', 'env'],
      reporter,
    );
  if (!first) return undefined;

  if (interceptNode && preset && !intercept)
    reporter.error(
      interceptNode,
      "a preset's clients keep their own URLs, so it always intercepts",
      'remove this',
    );
  if (intercept && first.origin.startsWith('http:'))
    reporter.error(field(node, 'upstream') ?? key, 'only an https upstream can be intercepted', 'use https');
  if (!preset && !field(node, 'allow')) {
    reporter.warn(
      key,
      'without "allow", the handle can do all that the secret can, such as make another key',
      'list the requests, as in allow: ["POST /v1/messages*"]',
    );
  }
  return { kind: 'http', upstreams: [first, ...others], ...terms };
}
