/** Parses a collector's headers, one "Name: value" a line. No error quotes the file, which may be secret. */
import { decode } from '../../base/decode.js';
import { LINE_BREAK } from '../../policy/diagnostics.js';

const HEADER = /^([\w!#$%&'*+.^`|~-]+):[ \t]*([!-~][ -~]*)$/;
/** These describe the request's own body and connection. */
const RESERVED = /^(host|connection|expect|upgrade|transfer-encoding|content-(type|length|encoding))$/;

export function parseHeaders(path: string, source: Uint8Array): Record<string, string> {
  const headers = new Map<string, string>();
  for (const [index, written] of decode(source).text.split(LINE_BREAK).entries()) {
    const line = written.trim();
    if (line === '' || line.startsWith('#')) continue;
    const refusal = (reason: string): Error => new Error(`${path}:${index + 1}: ${reason}`);
    const [, name, value] = HEADER.exec(line) ?? [];
    if (!name || !value) throw refusal('this is not "Name: value" in printable ASCII');
    const key = name.toLowerCase();
    if (RESERVED.test(key)) throw refusal('agentguard sets this header itself');
    if (headers.has(key)) throw refusal('an earlier line sets the same header');
    headers.set(key, value);
  }
  return Object.fromEntries(headers);
}
