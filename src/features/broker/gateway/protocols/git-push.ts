/** Reads the ref updates at the start of a git push, and writes the report that refuses them: gitprotocol-pack(5). */
import type { IncomingMessage } from 'node:http';
import { type Bytes, fromBytes, toBytes } from '../../../../base/bytes.js';
import { isRefName } from '../../../../policy/grants/git-refs.js';
import { loosely, matchesStars } from '../../../../policy/grants/request-pattern.js';
import { HttpRefusal } from '../refusal.js';

export const PUSH_LIMITS = { updates: 4096, bytes: 1 << 20, refBytes: 1024 };
const LENGTH_DIGITS = 4;
const MAX_PACKET_BYTES = 65520;
/** Fits a packet of either size of side band. */
const BAND_BYTES = 995;
const FLUSH = '0000';
const ID = '(?:[0-9a-f]{40}|[0-9a-f]{64})';
const SHALLOW = new RegExp(`^shallow ${ID}\n?$`);
const UPDATE = new RegExp(`^${ID} (${ID}) ([^\\0\n]+)(?:\\0([^\\0\n]*))?\n?$`);

export interface Push {
  updates: { ref: Bytes; deletes: boolean }[];
  capabilities: Set<string>;
}

function malformed(problem: string): HttpRefusal {
  return new HttpRefusal(400, `this push cannot be judged: ${problem}`);
}

export class PushReader {
  private readonly push: Push = { updates: [], capabilities: new Set() };
  private unread = '';
  private bytes = 0;
  /** Set once the flush packet that ends the updates has come. */
  result?: Push;

  /** Returns whether the updates are complete. Throws an HttpRefusal for anything that git would not send. */
  read(chunk: Buffer): boolean {
    this.unread += chunk.toString('latin1');
    while (!this.result && this.unread.length >= LENGTH_DIGITS) {
      const digits = this.unread.slice(0, LENGTH_DIGITS);
      const length = Number.parseInt(digits, 16);
      if (digits === FLUSH) this.result = this.push;
      else if (!/^[0-9a-f]{4}$/.test(digits) || length <= LENGTH_DIGITS || length > MAX_PACKET_BYTES)
        throw malformed('a packet has a bad length');
      else if (this.bytes + length > PUSH_LIMITS.bytes) throw malformed('its list of refs is over 1 MiB');
      else if (this.unread.length < length) break;
      else {
        this.take(this.unread.slice(LENGTH_DIGITS, length));
        this.unread = this.unread.slice(length);
        this.bytes += length;
      }
    }
    return this.result !== undefined;
  }

  private take(line: string): void {
    if (SHALLOW.test(line)) return;
    if (line.startsWith('push-cert')) throw malformed('it is signed; push with --no-signed');
    const [, id = '', ref = '', capabilities = ''] = UPDATE.exec(line) ?? [];
    if (ref.length > PUSH_LIMITS.refBytes || !isRefName(fromBytes(ref)))
      throw malformed('a line is no update of a ref');
    if (this.push.updates.push({ ref, deletes: /^0+$/.test(id) }) > PUSH_LIMITS.updates)
      throw malformed(`it updates over ${PUSH_LIMITS.updates} refs`);
    for (const capability of capabilities.split(' ')) this.push.capabilities.add(capability);
  }
}

/** Goes by the path and by the content type, since a server may go by either. */
export function isPush({ method, headers }: IncomingMessage, path: string): boolean {
  const spelled = `${loosely(path)} ${headers['content-type']?.toLowerCase()}`;
  return method !== 'GET' && method !== 'HEAD' && spelled.includes('git-receive-pack');
}

/** git's dumb protocol writes a ref as a file, with WebDAV. */
export function writesRepositoryFile({ method = '' }: IncomingMessage, path: string): boolean {
  return /^(PUT|PATCH|DELETE)$/.test(method) && /\.git\/(?!info\/lfs\/|gitlab-lfs\/)/.test(loosely(path));
}

/** Returns why each update is refused, or undefined for one that the patterns allow. */
function faultsOf({ updates, capabilities }: Push, patterns: string[]): (string | undefined)[] {
  const allowed = patterns.length > 0 ? `only ${patterns.join(', ').slice(0, 200)}` : 'no ref';
  return updates.map(({ ref, deletes }) => {
    if (deletes) return 'the policy allows no deletion';
    if (!patterns.some((pattern) => matchesStars(pattern, fromBytes(ref))))
      return `the policy allows pushing ${allowed}`;
    // With an option, GitLab merges the pushed branch into any other.
    return capabilities.has('push-options') ? 'the policy allows no push option' : undefined;
  });
}

function packet(text: string): string {
  return (LENGTH_DIGITS + text.length).toString(16).padStart(LENGTH_DIGITS, '0') + text;
}

/** Refuses the whole push with a report, which git prints beside each ref. */
export class PushRefusal extends HttpRefusal {
  private constructor(
    private readonly push: Push,
    private readonly faults: (string | undefined)[],
    first: number,
  ) {
    super(403, `${fromBytes(push.updates[first]?.ref ?? '')}: ${faults[first]}`);
  }

  /** Undefined if the patterns allow all of the push. */
  static of(push: Push, patterns: string[]): PushRefusal | undefined {
    const faults = faultsOf(push, patterns);
    const first = faults.findIndex(Boolean);
    return first < 0 ? undefined : new PushRefusal(push, faults, first);
  }

  override replyTo(headers: IncomingMessage['headers']): [number, string, string | Buffer] {
    const { updates, capabilities } = this.push;
    if (!capabilities.has('report-status') && !capabilities.has('report-status-v2'))
      return super.replyTo(headers);
    const lines = updates.map(({ ref }, at) => {
      const reason = `agentguard: ${this.faults[at] ?? 'another ref of this push is refused'}`;
      return `ng ${ref} ${toBytes(reason)}\n`;
    });
    let report = ['unpack ok\n', ...lines].map(packet).join('') + FLUSH;
    if (capabilities.has('side-band-64k') || capabilities.has('side-band'))
      report =
        report.replace(new RegExp(`.{1,${BAND_BYTES}}`, 'gs'), (part) => packet(`\x01${part}`)) + FLUSH;
    return [200, 'application/x-git-receive-pack-result', Buffer.from(report, 'latin1')];
  }
}
