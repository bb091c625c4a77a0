/** Finds a host's keys in a known_hosts file, as sshd(8) describes it. */
import { createHmac } from 'node:crypto';
import { matchesStars } from '../../../policy/grants/request-pattern.js';

function namesHost(patterns: string, name: string): boolean {
  const [, salt, digest] = /^\|1\|(.*)\|(.*)$/.exec(patterns) ?? [];
  if (salt) return createHmac('sha1', Buffer.from(salt, 'base64')).update(name).digest('base64') === digest;
  const matching = patterns
    .split(',')
    .filter((each) => matchesStars(each.toLowerCase().replace(/^!/, ''), name));
  return matching.length > 0 && !matching.some((each) => each.startsWith('!'));
}

/** Returns the keys in base64, less those that are revoked. An authority's line is passed over. */
export function keysOfHost(file: string, name: string): string[] {
  const lines = file.split('\n').map((line) => line.trim().split(/\s+/));
  const revoked = new Set(lines.flatMap(([marker, , , key]) => (marker === '@revoked' ? key : [])));
  return lines.flatMap(([patterns = '', , key]) =>
    key && !/^[#@]/.test(patterns) && !revoked.has(key) && namesHost(patterns, name) ? key : [],
  );
}
