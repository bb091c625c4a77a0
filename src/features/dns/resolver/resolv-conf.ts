import { readFileSync } from 'node:fs';
import { isIP } from 'node:net';
import { hostname, networkInterfaces } from 'node:os';
import { isHostName } from './host-name.js';
import { ATTEMPTS, MAX_SEARCH_DOMAINS, MAX_UPSTREAMS, TIMEOUT_SECONDS } from './limits.js';

export interface ResolvConf {
  upstreams: string[];
  searchDomains: string[];
  timeoutSeconds: number;
  attempts: number;
  tcpOnly: boolean;
  /** Some servers drop or reject EDNS, so it is used only where the host's own resolver uses it. */
  edns: boolean;
}

function boundedOption(options: string[], name: string, { least, usual, most }: typeof ATTEMPTS): number {
  const written = options.findLast((option) => option.startsWith(`${name}:`))?.slice(name.length + 1) ?? '';
  return /^\d+$/.test(written) ? Math.min(Math.max(Number(written), least), most) : usual;
}

/** The defaults are libc's: this host as the upstream, and its name's domain to search. */
export function parseResolvConf(text: string, hostName: string): ResolvConf {
  const upstreams: string[] = [];
  const options: string[] = [];
  let domains = [hostName.split('.').slice(1).join('.')];
  for (const line of text.split('\n')) {
    const [keyword, ...values] = (line.split(/[#;]/, 1)[0] ?? '').trim().split(/\s+/);
    const [first] = values;
    if (first === undefined) continue;
    if (keyword === 'nameserver' && isIP(first)) upstreams.push(first);
    else if (keyword === 'search') domains = values;
    else if (keyword === 'domain') domains = [first];
    else if (keyword === 'options') options.push(...values);
  }
  return {
    upstreams: upstreams.length > 0 ? upstreams.slice(0, MAX_UPSTREAMS) : ['127.0.0.1'],
    searchDomains: domains
      .map((domain) => domain.toLowerCase().replace(/\.$/, ''))
      .filter(isHostName)
      .slice(0, MAX_SEARCH_DOMAINS),
    timeoutSeconds: boundedOption(options, 'timeout', TIMEOUT_SECONDS),
    attempts: boundedOption(options, 'attempts', ATTEMPTS),
    tcpOnly: options.includes('use-vc'),
    edns: options.includes('edns0'),
  };
}

/** systemd-resolved writes a scope as the interface's number, but Node understands only its name. */
export function withNamedScope(upstream: string, interfaces = networkInterfaces): string {
  return upstream.replace(/(?<=%)\d+$/, (index) => {
    const named = Object.entries(interfaces()).find(([, addresses]) =>
      addresses?.some((address) => address.scopeid === Number(index)),
    );
    return named?.[0] ?? index;
  });
}

/** Called for every query: that costs microseconds, and unlike a watch it misses no rename or symlink. */
export function readResolvConf(file: string): ResolvConf {
  let text = '';
  try {
    text = readFileSync(file, 'latin1');
  } catch {
    // libc, too, takes an unreadable file for an empty one.
  }
  return parseResolvConf(text, hostname());
}
