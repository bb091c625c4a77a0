import { domainToASCII } from 'node:url';
import { formatAddress, maskAddress, parseAddressAsWritten, unmapAddress } from '../../base/address.js';
import { isAscii } from '../../base/bytes.js';
import { quote } from '../diagnostics.js';
import type { AddressEntry, NameEntry, PortRange } from '../model.js';
import { Mistake, type Warn } from './reporter.js';

export const ALL_PORTS: PortRange = { first: 0, last: 65535 };

const LOOPBACK = ['127.0.0.0/8', '::1'];
const HOST_NAME = /^(?!-)[\w-]{1,63}(?<!-)(\.(?!-)[\w-]{1,63}(?<!-))*$/;

function parsePorts(written: string | undefined): PortRange {
  if (written === undefined || written === '*') return ALL_PORTS;
  const match = /^(\d+)(?:-(\d+))?$/.exec(written);
  if (!match) {
    throw new Mistake(
      `${quote(written)} is not a port`,
      'write a number such as :443 or a range such as :3000-3999, and one entry for each',
    );
  }
  const [first, last] = [Number(match[1]), Number(match[2] ?? match[1])];
  if (first > last) throw new Mistake(`the port range ${written} runs backwards`, `write ${last}-${first}`);
  if (first < 1 || last > ALL_PORTS.last) {
    throw new Mistake(`port ${written} is out of range`, 'ports run from 1 to 65535; leave it out for all');
  }
  return { first, last };
}

/** An IPv6 address comes back without its brackets. */
export function splitHostAndPort(text: string): { host: string; port?: string } {
  const bracketed = /^\[([^\]]*)\](\/[^:]*)?(?::(.*))?$/.exec(text);
  if (bracketed) return { host: `${bracketed[1]}${bracketed[2] ?? ''}`, port: bracketed[3] };
  const colon = text.lastIndexOf(':');
  const bareIpv6 = text.indexOf(':') !== colon && !text.slice(0, colon).includes('/');
  if (colon < 0 || bareIpv6) return { host: text };
  return { host: text.slice(0, colon), port: text.slice(colon + 1) };
}

function parseNetwork(host: string, ports: PortRange, text: string, warn: Warn): AddressEntry {
  const [written = '', prefix, ...extra] = host.split('/');
  const address = parseAddressAsWritten(written);
  if (!address) {
    const example = host.includes(':')
      ? '"[2001:db8::1]:443"'
      : '10.1.2.3 or 10.1.0.0/16, with no leading zeros';
    throw new Mistake(`${quote(written)} is not an IP address`, `write it as in ${example}`);
  }
  const bits = address.length * 8;
  const prefixLength = prefix === undefined ? bits : Number(prefix);
  if (extra.length > 0 || !/^\d+$/.test(prefix ?? '0') || prefixLength > bits) {
    throw new Mistake(
      `${quote(host)} has a bad prefix length`,
      `put a number from 0 to ${bits} after the slash`,
    );
  }
  const masked = maskAddress(address, prefixLength);
  const network = unmapAddress(masked);
  const length = prefixLength - (masked.length - network.length) * 8;
  if (masked.some((byte, index) => byte !== address[index])) {
    const whole = `${formatAddress(network)}/${length}`;
    warn(`${quote(host)} covers all of ${whole}`, `write ${whole}, or ${written} for the one address`);
  }
  return { kind: 'address', network, prefixLength: length, ports, text };
}

/** Lower-case ASCII with no final dot, or undefined if it is no host name. */
export function normaliseHostName(written: string): string | undefined {
  // The URL parser would stop at these characters and give back only what stands before them.
  if (/[/\\?#%]/.test(written)) return undefined;
  const name = (isAscii(written) ? written.toLowerCase() : domainToASCII(written)).replace(/\.$/, '');
  return name.length <= 253 && HOST_NAME.test(name) && !/(^|\.)\d+$/.test(name) ? name : undefined;
}

function suggestForBadName(host: string): string {
  if (host.startsWith('.'))
    return `for a file write "**/${host}"; for the names beneath a domain, "*${host}"`;
  if (/[\s,;]/.test(host)) return 'give each entry its own item in a list';
  if (host.includes('*')) {
    return `a host name takes "*." only at its start; for a file, write ${quote(`**/${host.replace(/^\*+/, '*')}`)}`;
  }
  return `a host name has letters, digits, hyphens and dots; for a file, write ${quote(`**/${host}`)}`;
}

function parseName(host: string, ports: PortRange, text: string, warn: Warn): NameEntry {
  const beneath = host.startsWith('*.');
  const name = normaliseHostName(beneath ? host.slice(2) : host);
  if (name === undefined) {
    throw new Mistake(`${quote(host)} is not a path, a host name or an address`, suggestForBadName(host));
  }
  const mixesScripts = (label: string) =>
    /[a-z]/i.test(label) && /[\p{sc=Cyrillic}\p{sc=Greek}]/u.test(label);
  if (!isAscii(host) && host.split('.').some(mixesScripts)) {
    warn(`${quote(host)} mixes Latin letters with look-alikes, and means ${name}`, 'type the name again');
  }
  return { kind: 'name', name, beneath, ports, text };
}

export function parseNetworkEntry(pattern: string, text: string, warn: Warn): (NameEntry | AddressEntry)[] {
  const { host, port } = splitHostAndPort(pattern);
  const ports = parsePorts(port);
  const portSuffix = port === undefined ? '' : `:${port}`;
  if (host === '' || host === '*') {
    const everywhere = `"0.0.0.0/0${portSuffix}" and "[::]/0${portSuffix}"`;
    throw new Mistake(`${quote(pattern)} names no host`, `for every address, list ${everywhere}`);
  }
  if (/^localhost\.?$/i.test(host))
    return LOOPBACK.map((network) => parseNetwork(network, ports, text, warn));
  if (/:|^\d[\d.*-]*(\/|$)/.test(host)) return [parseNetwork(host, ports, text, warn)];
  if (!/[.\u3002]/.test(host)) {
    throw new Mistake(
      `${quote(host)} has no dot, so it is not taken for a host name`,
      `did you mean "localhost${portSuffix}"? For a host with a one-word name, write "${host}.${portSuffix}"`,
    );
  }
  return [parseName(host, ports, text, warn)];
}
