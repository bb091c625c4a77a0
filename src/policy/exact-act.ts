/** Acts on one exact target: what they cover, how they are written, and which rules forbid them. */
import { posix } from 'node:path';
import { formatAddress, parseAddress } from '../base/address.js';
import { fromBytes } from '../base/bytes.js';
import type { ExactAct, Places, Target } from './model.js';

/** What approving a look-up opens, unless the person names a port. */
export const WEB_PORTS = [80, 443];

/** A client tries each of these pairs in turn, so one approval covers both. */
const BOTH_FAMILIES: Record<string, string[]> = {
  localhost: ['127.0.0.1', '::1'],
  '0.0.0.0': ['0.0.0.0', '::'],
};

export function hostOfAddress(address: number[]): string {
  const text = formatAddress(address);
  return Object.keys(BOTH_FAMILIES).find((host) => BOTH_FAMILIES[host]?.includes(text)) ?? text;
}

/** Returns none for a name. */
export function addressesOfHost(host: string): number[][] {
  const texts = Object.hasOwn(BOTH_FAMILIES, host) ? (BOTH_FAMILIES[host] as string[]) : [host];
  return texts.map(parseAddress).filter((address) => address !== undefined);
}

/** Gives a look-up its ports. */
export function withPorts(act: ExactAct, ports = WEB_PORTS): ExactAct {
  const { target } = act;
  return target.kind === 'host' && target.ports.length === 0 ? { ...act, target: { ...target, ports } } : act;
}

/** Puts the home and the workspace in place of `~` and `.`. Undefined if there is no such place. */
export function placeAct(act: ExactAct, { ownHome, workspace }: Omit<Places, 'homes'>): ExactAct | undefined {
  const { target } = act;
  if (target.kind !== 'path' || target.path.startsWith('/')) return act;
  const start = target.path.startsWith('~') ? ownHome : workspace;
  return start === undefined
    ? undefined
    : { ...act, target: { kind: 'path', path: posix.resolve(start + target.path.slice(1)) } };
}

export function targetText({ verb, target }: ExactAct): string {
  if (target.kind === 'request') return `${target.secret}: ${target.request}`;
  if (target.kind === 'abstract') return `@${fromBytes(target.name)}`;
  if (target.kind === 'path')
    return verb === 'become root' && target.path === '/' ? '' : fromBytes(target.path);
  const ports = target.ports.filter(Boolean).join();
  if (!ports) return target.host;
  return target.host.includes(':') ? `[${target.host}]:${ports}` : `${target.host}:${ports}`;
}

/** The action as the journal names it. */
export function actionOf({ verb, target }: ExactAct): string {
  return target.kind === 'host' && target.ports.length === 0 ? 'resolve' : verb;
}

function isAtOrBeneath(path: string, top: string): boolean {
  return `${path}/`.startsWith(top === '/' ? top : `${top}/`);
}

/** Whether an approval of `approved` is one of `act` too. Any port of a name allows its look-up. */
export function coversAct({ verb, target: wide }: ExactAct, act: ExactAct): boolean {
  const { target } = act;
  if (verb !== act.verb) return false;
  if (wide.kind === 'request')
    return target.kind === 'request' && target.secret === wide.secret && target.request === wide.request;
  if (wide.kind === 'path') return target.kind === 'path' && isAtOrBeneath(target.path, wide.path);
  if (wide.kind === 'abstract') return target.kind === 'abstract' && isAtOrBeneath(target.name, wide.name);
  return (
    target.kind === 'host' &&
    target.host === wide.host &&
    target.ports.every((port) => wide.ports.includes(port))
  );
}

/** The evaluator's targets. A rule forbids the act if it forbids any of them. */
export function targetsOf({ target }: ExactAct): Target[] {
  if (target.kind === 'path') return [{ kind: 'path', paths: [target.path] }];
  if (target.kind === 'abstract') return [target];
  if (target.kind === 'request') return [];
  const { host, ports } = target;
  if (ports.length === 0) return [{ kind: 'lookup', name: host }];
  const addresses = addressesOfHost(host);
  return ports.flatMap((port): Target[] =>
    addresses.length === 0
      ? [{ kind: 'endpoint', names: [host], port }]
      : addresses.map((address) => ({ kind: 'endpoint', names: [], address, port })),
  );
}
