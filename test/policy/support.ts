import { parseAddress } from '../../src/base/address.js';
import { toBytes } from '../../src/base/bytes.js';
import { formatDiagnostics, LINE_BREAK } from '../../src/policy/diagnostics.js';
import { evaluate } from '../../src/policy/evaluate.js';
import type { Facts, Places, Policy, Target, Verb } from '../../src/policy/model.js';
import { loadPolicy } from '../../src/policy/read/load.js';

export const FACTS: Facts = {
  user: 'dev',
  uid: 1000,
  groups: ['dev', 'staff'],
  hostname: 'laptop',
  exe: '/usr/bin/node',
  argv: ['node', 'agent.js', '--yolo'],
  workspace: '/home/dev/app',
  tags: ['agent'],
  source: 'declared',
};

export const PLACES: Places = { homes: ['/root'], ownHome: '/home/dev', workspace: '/home/dev/app' };

/** JSON is YAML, and spares the tests from quoting. */
export function sourceOf(policy: string | object): string | Uint8Array {
  return typeof policy === 'string' || policy instanceof Uint8Array ? policy : JSON.stringify(policy);
}

/** Keeps rules that protect nothing, which generated policies often have. */
export async function policyOf(source: string | object): Promise<Policy> {
  const { policy, text, diagnostics } = await loadPolicy(sourceOf(source), { keepIdleRules: true });
  if (!policy) throw new Error(formatDiagnostics('policy', text, diagnostics));
  return policy;
}

/** Each diagnostic, with the text that it underlines. */
export async function diagnosticsOf(source: string | object) {
  const { text, diagnostics } = await loadPolicy(sourceOf(source));
  return diagnostics.map((diagnostic) => {
    const { line, column, length } = diagnostic;
    return {
      ...diagnostic,
      underlined: text.split(LINE_BREAK)[line - 1]?.slice(column - 1, column - 1 + length),
    };
  });
}

export function file(...paths: string[]): Target {
  return { kind: 'path', paths: paths.map(toBytes) };
}

export function endpoint(address: string | undefined, port: number, ...names: string[]): Target {
  return {
    kind: 'endpoint',
    address: address === undefined ? undefined : parseAddress(address),
    port,
    names,
  };
}

export function denies(policy: Policy, verb: Verb, target: Target, places = PLACES, facts = FACTS): boolean {
  return evaluate(policy, facts, places, verb, target).length > 0;
}
