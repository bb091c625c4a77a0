/** Posts a batch to a collector, in whichever of OTLP's encodings the collector takes. */
import { once } from 'node:events';
import type { IncomingMessage } from 'node:http';
import { createSecureContext, rootCertificates } from 'node:tls';
import { attempt } from '../../../base/attempt.js';
import { systemAuthorities } from '../../../sys/http/authorities.js';
import { HttpClient } from '../../../sys/http/client.js';
import { EXPORTER_IDLE_MS, MAX_REDIRECTS, MAX_REPLY_BYTES, REQUEST_TIMEOUT_MS } from '../limits.js';
import { type Encoding, JSON_ENCODING, PROTOBUF_ENCODING } from './encodings.js';
import { logsRequest } from './logs.js';
import type { Answer, Posting } from './protocol.js';

/** What collectors answer to an encoding that they do not read. */
const WRONG_ENCODING_STATUSES = [400, 415];
/** The other redirects turn a POST into a GET. */
const REPOST_STATUSES = [307, 308];

/** The header is in seconds, or is a date. */
function retryAfterMs({ headers }: IncomingMessage): number {
  const written = headers['retry-after'] ?? '';
  return /^\d{1,9}$/.test(written) ? Number(written) * 1000 : Date.parse(written) - Date.now();
}

/** Returns as much of the body as arrives, up to about MAX_REPLY_BYTES. */
async function bodyOf(response: IncomingMessage): Promise<Buffer> {
  let body = Buffer.alloc(0);
  try {
    for await (const chunk of response) {
      body = Buffer.concat([body, chunk]);
      if (body.length > MAX_REPLY_BYTES) break;
    }
  } catch {
    // The status has arrived, and it decides.
  }
  return body;
}

/** A sign-in page or a site's front page comes with status 200, though no collector saw the events. */
function isWebPage({ headers }: IncomingMessage, body: Buffer): boolean {
  const text = body.toString().trim();
  if (/^<(!doctype|html|\?xml)/i.test(text)) return true;
  // Some frameworks label any reply as HTML, an empty or JSON one included.
  return /html/i.test(headers['content-type'] ?? '') && /^[^{]/.test(text);
}

/** A redirect to another origin is not followed, since the secret headers would go along. */
function repostTarget(
  { statusCode = 0, headers: { location } }: IncomingMessage,
  from: URL,
): URL | undefined {
  if (!REPOST_STATUSES.includes(statusCode) || !location) return undefined;
  const target = attempt(() => new URL(location, from));
  return target?.origin === from.origin ? target : undefined;
}

/** One exporter's process serves one endpoint. */
export class Poster {
  /** The encoding that last worked comes first. */
  private encodings: [Encoding, Encoding] = [JSON_ENCODING, PROTOBUF_ENCODING];
  private connections?: { ca: string | undefined; client: HttpClient };

  readonly post = async (posting: Posting): Promise<Partial<Answer>> => {
    const [usual, other] = this.encodings;
    const answer = await this.postAs(usual, posting);
    if (!WRONG_ENCODING_STATUSES.includes(answer.status ?? 0)) return answer;
    const second = await this.postAs(other, posting);
    if (second.status === 415) return answer;
    if (second.status === 200) this.encodings = [other, usual];
    return second;
  };

  private clientFor({ url, ca }: Posting): HttpClient {
    if (!this.connections || this.connections.ca !== ca) {
      const secureContext = () =>
        createSecureContext({ ca: ca ?? [...rootCertificates, systemAuthorities()?.pem ?? []].flat() });
      this.connections = {
        ca,
        client: new HttpClient(new URL(url), { idleMs: EXPORTER_IDLE_MS, secureContext }),
      };
    }
    return this.connections.client;
  }

  private async postAs(encoding: Encoding, posting: Posting): Promise<Partial<Answer>> {
    const { source, batch } = posting;
    const headers = {
      'user-agent': `agentguard/${source.version}`,
      ...posting.headers,
      'content-type': encoding.contentType,
    };
    const request = encoding.encode(logsRequest(batch, source));
    const signal = AbortSignal.timeout(REQUEST_TIMEOUT_MS);
    try {
      for (let url = new URL(posting.url), redirects = 0; ; redirects++) {
        const path = url.pathname + url.search;
        const sent = this.clientFor(posting).request({ method: 'POST', path, headers, signal });
        // An error after the response has begun would otherwise end the process.
        sent.on('error', () => {});
        const [response] = (await once(sent.end(request), 'response', { signal })) as [IncomingMessage];
        const body = await bodyOf(response);
        const target = redirects < MAX_REDIRECTS && repostTarget(response, url);
        if (target) {
          url = target;
          continue;
        }
        return {
          status: response.statusCode ?? 0,
          retryAfterMs: retryAfterMs(response),
          rejected: attempt(() => encoding.rejectedIn(body)),
          isWebPage: isWebPage(response, body),
        };
      }
    } catch (error) {
      return { status: 0, code: signal.aborted ? 'ETIMEDOUT' : (error as NodeJS.ErrnoException).code };
    }
  }
}
