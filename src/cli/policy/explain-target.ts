/** Turns what was typed after `explain` into what the kernel would judge. */
import { readlinkSync } from 'node:fs';
import { homedir } from 'node:os';
import { formatAddress, isLoopback, parseAddress } from '../../base/address.js';
import { type Bytes, fromBytes, toBytes } from '../../base/bytes.js';
import { printable, quote } from '../../policy/diagnostics.js';
import type { Target, Verb } from '../../policy/model.js';
import { endpointOfUrl } from '../../policy/read/entry.js';
import { normaliseHostName, splitHostAndPort } from '../../policy/read/network-entry.js';
import { CommandError, EXIT } from '../exit.js';

export interface Question {
  verb: Verb;
  target: Target;
  /** The resolved target, for display. */
  shown: string;
  /** The target is no stored file, as with /dev/null, so `outside` rules do not apply. */
  unstored?: boolean;
  /** The target is on loopback, so it may be one of the neighbourhood's own listeners. */
  local?: boolean;
}

/** The kernel's own limit, MAXSYMLINKS. */
const MAX_LINKS = 40;
const UNSTORED =
  /^\/dev\/(null|zero|full|u?random|tty|ptmx|stdout|stderr|fd\/\d+)$|^\/proc\/self\/(?!root|cwd)/;

function badTarget(message: string): CommandError {
  return new CommandError(printable(message), EXIT.usage);
}

function linkAt(path: Bytes): Bytes | undefined {
  try {
    return readlinkSync(Buffer.from(path, 'latin1'), 'latin1');
  } catch {
    return undefined;
  }
}

/** Like realpath(3), but the file need not exist, and a dangling link is followed as creating it would be. */
function realName(path: Bytes): Bytes {
  const resolved: Bytes[] = [];
  const pending = path.split('/');
  let links = 0;
  for (let name = pending.shift(); name !== undefined; name = pending.shift()) {
    if (name === '..') resolved.pop();
    if (['', '.', '..'].includes(name)) continue;
    const link = linkAt(`/${[...resolved, name].join('/')}`);
    if (link === undefined) {
      resolved.push(name);
      continue;
    }
    if (++links > MAX_LINKS) throw badTarget(`${fromBytes(path)}: too many levels of symbolic links`);
    if (link.startsWith('/')) resolved.length = 0;
    pending.unshift(...link.split('/'));
  }
  return `/${resolved.join('/')}`;
}

/** The path may be relative, or start with `~`. */
export function realNameOf(written: string): Bytes {
  const fromHome = written.replace(/^~(?=\/|$)/, () => homedir());
  return realName(toBytes(fromHome.startsWith('/') ? fromHome : `${process.cwd()}/${fromHome}`));
}

function aboutPath(verb: Verb, written: string): Question {
  const path = realNameOf(written);
  const unstored =
    verb === 'write' && (UNSTORED.test(path) || (UNSTORED.test(written) && !written.includes('..')));
  return { verb, target: { kind: 'path', paths: [path] }, shown: fromBytes(path), unstored };
}

function aboutEndpoint(verb: 'connect' | 'listen', written: string): Question {
  const anyAddress = verb === 'listen' ? written.replace(/^:?(?=\d+$)/, '0.0.0.0:') : written;
  const { host, port = verb === 'connect' ? '443' : '' } = splitHostAndPort(
    endpointOfUrl(written) ?? anyAddress,
  );
  const address = parseAddress(/^localhost\.?$/i.test(host) ? '127.0.0.1' : host);
  const name = verb === 'connect' && !address ? normaliseHostName(host) : undefined;
  if ((!address && !name) || !/^\d+$/.test(port) || Number(port) > 65535) {
    const example =
      verb === 'listen' ? '127.0.0.1:8080' : 'example.com:443, 10.0.0.1:22, /run/a.sock or @name';
    throw badTarget(`"${verb}" takes a target such as ${example}, not ${quote(written)}`);
  }
  const shownHost = address ? formatAddress(address).replace(/.*:.*/, '[$&]') : name;
  return {
    verb,
    target: { kind: 'endpoint', address, port: Number(port), names: name ? [name] : [] },
    shown: `${shownHost}:${Number(port)}`,
    local: verb === 'connect' && address !== undefined && isLoopback(address),
  };
}

export function parseQuestion(action: Verb | 'resolve', written: string): Question {
  if (written === '') throw badTarget('the target is empty');
  if (action === 'resolve') {
    const name = normaliseHostName(written);
    if (!name) throw badTarget(`${quote(written)} is not a host name`);
    return { verb: 'connect', target: { kind: 'lookup', name }, shown: name };
  }
  if (action === 'connect' && written.startsWith('@')) {
    return { verb: action, target: { kind: 'abstract', name: toBytes(written.slice(1)) }, shown: written };
  }
  const isEndpoint = action === 'listen' || (action === 'connect' && !/^[/~.]/.test(written));
  return isEndpoint ? aboutEndpoint(action, written) : aboutPath(action, written);
}
