/** Reads the one target of a test, an entry of `allow`, or the `ask` and `allow` commands. */
import { parseAddress } from '../../base/address.js';
import { type Bytes, toBytes } from '../../base/bytes.js';
import { quote } from '../diagnostics.js';
import { hostOfAddress } from '../exact-act.js';
import type { ExactAct, Verb } from '../model.js';
import { endpointOfUrl } from './entry.js';
import { normaliseHostName, splitHostAndPort } from './network-entry.js';
import { Mistake } from './reporter.js';

export const BECOMING_ROOT: ExactAct = { verb: 'become root', target: { kind: 'path', path: '/' } };

/** A path in a file. The kernel approves real names only, so nothing here is a pattern. */
export function literalPath(written: string, verb: Verb): Bytes {
  if (verb === 'run' && /^[\w+][\w.+-]*$/.test(written)) return `/usr/bin/${written}`;
  if (!/^(\/|[~.](\/|$))/.test(written) || /(^|\/)\.\.(\/|$)/.test(written))
    throw new Mistake(`${quote(written)} is not a path`, 'start it with /, ~/ or ./, and leave out ".."');
  if (/[*?\p{Cc}]|\{.*,.*\}/u.test(written))
    throw new Mistake(
      `${quote(written)} is not one exact path`,
      'name a file, or a directory for all beneath it',
    );
  return toBytes(written.replace(/\/(\.?\/)+/g, '/').replace(/(?<=.)\/\.?$/, ''));
}

function parseHost(verb: 'connect' | 'listen', written: string): ExactAct['target'] {
  const onEveryAddress = verb === 'listen' ? written.replace(/^(port |:)?(?=\d+$)/i, '0.0.0.0:') : written;
  const { host: hostText, port } = splitHostAndPort(endpointOfUrl(written) ?? onEveryAddress);
  const address = parseAddress(/^localhost\.?$/i.test(hostText) ? '127.0.0.1' : hostText);
  const isName = verb === 'connect' && /[.\u3002]/.test(hostText);
  const host = address ? hostOfAddress(address) : isName ? normaliseHostName(hostText) : undefined;
  const ports = port?.split(',').map((each) => (/^\d+$/.test(each) ? Number(each) : 0)) ?? [];
  if (host && ports.every((each) => each >= 1 && each <= 0xffff) && (ports.length > 0 || !address))
    return { kind: 'host', host, ports };
  const examples =
    verb === 'listen' ? '127.0.0.1:8080, or a port' : 'example.com:443, localhost:5432 or /run/a.sock';
  throw new Mistake(`${quote(written)} is not one exact target of "${verb}"`, `write it as in ${examples}`);
}

/** A name with no port gives a look-up. Throws a Mistake. */
export function parseExactAct(verb: Verb, written: string, readPath = literalPath): ExactAct {
  if (verb === 'connect' && /^@./.test(written))
    return { verb, target: { kind: 'abstract', name: toBytes(written.slice(1)) } };
  if (verb === 'listen' || (verb === 'connect' && !/^[/~.]/.test(written)))
    return { verb, target: parseHost(verb, written) };
  return { verb, target: { kind: 'path', path: readPath(written, verb) } };
}
