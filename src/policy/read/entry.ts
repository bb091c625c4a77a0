import { quote } from '../diagnostics.js';
import { expandBraces } from '../glob.js';
import { formatCount, LIMITS } from '../limits.js';
import type { Entry } from '../model.js';
import { parseNetworkEntry } from './network-entry.js';
import { isPathEntry, parsePathEntry } from './path-entry.js';
import { Mistake, type Warn } from './reporter.js';

const URL_START = /^[a-z][a-z\d+.-]*:\/\//i;

/** A word with no dot or slash is a list's name, unless it is plainly an address or a socket. */
export function isListName(text: string): boolean {
  return !/[./:\\*\u3002]|^[@~$]|^localhost$/i.test(text);
}

/** Letter case, extra spaces and a leading "the" make no difference to a list's or a tag's name. */
export function normaliseName(text: string): string {
  return text.normalize('NFC').toLowerCase().trim().replace(/\s+/g, ' ').replace(/^the /, '');
}

/** The `host:port` that a URL reaches. */
export function endpointOfUrl(text: string): string | undefined {
  if (!URL_START.test(text) || !URL.canParse(text)) return undefined;
  const { hostname, port, protocol } = new URL(text);
  const defaults: Record<string, string> = {
    'http:': '80',
    'https:': '443',
    'ws:': '80',
    'wss:': '443',
    'ssh:': '22',
  };
  const reached = port || defaults[protocol];
  return hostname === '' ? undefined : `${hostname}${reached ? `:${reached}` : ''}`;
}

/** Throws a specific Mistake for text that people paste but is not an entry, such as a URL. */
function refuseLookalikes(text: string): void {
  if (URL_START.test(text)) {
    const entry = endpointOfUrl(text) ?? text.replace(URL_START, '');
    throw new Mistake(
      'a URL is not an entry: the kernel sees only hosts, ports and files',
      `write ${quote(entry)}`,
    );
  }
  if (/^[\u2018\u2019\u201c\u201d]/.test(text)) {
    throw new Mistake(`${quote(text)} is in curly quotes`, 'replace them with straight ones');
  }
  if (text.startsWith('!'))
    throw new Mistake('an entry cannot be negated with "!"', 'list it under "except"');
  if (/^[$%]/.test(text)) {
    const fromHome = text.replace(/^\$(HOME\b|\{HOME\})/, '~');
    const suggestion =
      fromHome === text ? 'write the path out, or start it with ~/ or ./' : `write ${quote(fromHome)}`;
    throw new Mistake('variables are not expanded in a policy', suggestion);
  }
  if (/^[a-z]:[\\/]|^[~.]?\\/i.test(text)) {
    throw new Mistake(
      `${quote(text)} is a Windows path`,
      'write it with "/", starting with /, ~/, ./ or **/',
    );
  }
  if (text.startsWith('~')) {
    throw new Mistake('"~" must be followed by a slash', "write ~/ for the home, or one user's home in full");
  }
  if (/^\.\.(\/|$)/.test(text)) {
    throw new Mistake(`${quote(text)} holds "..", which no real path does`, 'write the path it leads to');
  }
  const scpHost = /^[\w.-]+@([\w.-]+)(:|$)/.exec(text)?.[1];
  if (scpHost)
    throw new Mistake('an entry names a host, with no user or repository', `write "${scpHost}:22"`);
  const [first = '', ...rest] = text.split('/');
  if (rest.length > 0 && !/^[\d.]+$|^\[|:.*:/.test(first)) {
    const asPath = `${quote(`./${text}`)} for the workspace or ${quote(`**/${text}`)} for anywhere`;
    const asHost = /^[^.].*\.[a-z]+(:\d+)?$/i.test(first) ? `${quote(first)} for the whole host, ` : '';
    throw new Mistake(`${quote(text)} is a relative path, or a host with a path`, `write ${asHost}${asPath}`);
  }
}

/**
 * Parses a path, name, address or socket; not a list's name. Braces, accents and `localhost` give several
 * entries. Throws a Mistake.
 */
export function parseEntry(text: string, warn: Warn = () => {}): Entry[] {
  if (text.length > LIMITS.entryLength) {
    throw new Mistake(`an entry may be at most ${formatCount(LIMITS.entryLength)} characters long`);
  }
  if (/[\p{Cc}\p{Cs}]/u.test(text)) {
    throw new Mistake(
      `${quote(text)} holds a line break or a control character`,
      'give each entry its own item in a list; "?" matches any one character',
    );
  }
  if (/\p{Cf}|[^\S ]/u.test(text))
    warn(`${quote(text)} holds an invisible character`, 'type the entry again');
  if (isPathEntry(text)) {
    if (/\{[^{}]*, /.test(text)) warn('a space after a comma in braces is part of the name', 'remove it');
    if (/[\u2013\u2014\u2018\u2019\u201c\u201d]/.test(text))
      warn(
        `${quote(text)} holds a curly quote or a long dash, which does not match a plain one`,
        'type the plain one, or "?" to match either',
      );
    return parsePathEntry(text);
  }
  refuseLookalikes(text);
  return expandBraces(text).flatMap((pattern) => parseNetworkEntry(pattern, text, warn));
}
