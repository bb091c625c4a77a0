/** Parses the settings file, with the same kind of diagnostics as a policy. */
import { decode } from '../../base/decode.js';
import { didYouMean } from '../../base/did-you-mean.js';
import { type Diagnostic, quote } from '../../policy/diagnostics.js';
import { LoadAbandoned, Reporter, START_OF_FILE } from '../../policy/read/reporter.js';
import { field, pairsOf, parseYaml, type YamlNode } from '../../policy/read/yaml.js';
import type { Retention } from '../journal/retention.js';
import { DEFAULT_SETTINGS, type OtlpSettings, SETTINGS_VERSION, type Settings } from './settings.js';
import {
  isLoopbackHost,
  parseAbsolutePath,
  parseAge,
  parseEndpoint,
  parseListenAddress,
  parseSize,
  parseSwitch,
  parseVersion,
} from './values.js';

const GRPC_PORT = '4317';
const DOCUMENT = {
  noun: 'settings file',
  ifEmpty: `write "version: ${SETTINGS_VERSION}" for the defaults, or remove the file`,
};

export interface ParsedSettings {
  /** Absent if any diagnostic is an error. */
  settings?: Settings;
  diagnostics: Diagnostic[];
  /** The decoded source, to which the diagnostics' positions refer. */
  text: string;
}

/** One mapping of the file. An absent or empty one has no values. */
class Section<Key extends string> {
  constructor(
    readonly reporter: Reporter,
    private readonly node: YamlNode | undefined,
    private readonly label: string,
    keys: readonly Key[],
  ) {
    if (node?.kind === 'text' || node?.kind === 'sequence')
      reporter.error(node, `${label} must be a mapping`, `its keys are ${keys.join(', ')}`);
    for (const { key } of pairsOf(node)) {
      if (keys.includes(key.text as Key)) continue;
      const suggestion =
        key.text === 'headers'
          ? 'headers may be secret, so they go in the file otlp-headers, beside this one'
          : didYouMean(key.text, keys, 'the keys here are');
      reporter.error(key, `unknown key ${quote(key.text)}`, suggestion);
    }
  }

  section<Inner extends string>(key: Key, keys: readonly Inner[]): Section<Inner> {
    return new Section(this.reporter, field(this.node, key), quote(key), keys);
  }

  value<Value>(key: Key, parse: (text: string) => Value): Value | undefined {
    const node = field(this.node, key);
    if (node?.kind === 'text') return this.reporter.attempt(node, () => parse(node.text));
    if (node?.kind === 'empty') this.reporter.error(node, `"${key}" has no value`, 'fill it in or remove it');
    else if (node && node.kind !== 'broken')
      this.reporter.error(
        node,
        `"${key}" must be one value`,
        'if it has brackets or braces, put it in quotes',
      );
    return undefined;
  }

  /** For a key without which the others mean nothing. */
  required<Value>(key: Key, parse: (text: string) => Value): Value | undefined {
    const [first] = pairsOf(this.node);
    if (first && !field(this.node, key)) this.reporter.error(first.key, `${this.label} has no "${key}"`);
    return this.value(key, parse);
  }

  warn(key: Key, message: string, suggestion: string): void {
    this.reporter.warn(field(this.node, key) ?? START_OF_FILE, message, suggestion);
  }
}

function readRetention(root: Section<'journal' | 'receipts'>, store: 'journal' | 'receipts'): Retention {
  const section = root.section(store, ['max-size', 'max-age']);
  return {
    maxBytes: section.value('max-size', parseSize) ?? DEFAULT_SETTINGS[store].maxBytes,
    maxAgeMs: section.value('max-age', parseAge),
  };
}

function readOtlp(section: Section<'endpoint' | 'ca'>): OtlpSettings | undefined {
  const url = section.required('endpoint', parseEndpoint);
  const ca = section.value('ca', parseAbsolutePath);
  if (url === undefined) return undefined;
  const { protocol, hostname, port } = new URL(url);
  if (port === GRPC_PORT)
    section.warn(
      'endpoint',
      `port ${port} is usually for gRPC, and agentguard speaks HTTP`,
      'that is usually 4318',
    );
  if (protocol === 'http:' && !isLoopbackHost(hostname))
    section.warn('endpoint', 'events and headers will cross the network unencrypted', 'use https');
  return { url, ca };
}

function readSettings(reporter: Reporter): Settings {
  const keys = ['version', 'journal', 'receipts', 'events', 'metrics'] as const;
  const root = new Section(reporter, parseYaml(reporter, DOCUMENT), 'the settings file', keys);
  root.value('version', parseVersion);
  const events = root.section('events', ['allowed', 'journald', 'otlp']);
  return {
    journal: readRetention(root, 'journal'),
    receipts: readRetention(root, 'receipts'),
    events: {
      allowed: events.value('allowed', parseSwitch) ?? false,
      journald: events.value('journald', parseSwitch) ?? false,
      otlp: readOtlp(events.section('otlp', ['endpoint', 'ca'])),
    },
    metrics: root.section('metrics', ['listen']).value('listen', parseListenAddress),
  };
}

/** Whatever is wrong comes back as diagnostics, never as an exception. */
export function parseSettings(source: Uint8Array | string): ParsedSettings {
  const { text, fault } = decode(source);
  const reporter = new Reporter(text);
  try {
    if (fault)
      reporter.abandon({ start: fault.offset, end: fault.offset + 1 }, fault.message, 'save it as UTF-8');
    const settings = readSettings(reporter);
    if (!reporter.hasErrors) return { settings, diagnostics: reporter.diagnostics, text };
  } catch (error) {
    if (!(error instanceof LoadAbandoned)) throw error;
  }
  return { diagnostics: reporter.diagnostics, text };
}
