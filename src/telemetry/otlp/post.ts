/** One request to a collector. A redirect is not followed, since the headers would go along. */
import { once } from 'node:events';
import { type IncomingMessage, request as plainRequest } from 'node:http';
import { request as tlsRequest } from 'node:https';
import { MAX_REPLY_BYTES, REQUEST_TIMEOUT_MS } from '../limits.js';
import { logsRequest } from './logs.js';
import type { Answer, Posting } from './protocol.js';

/** The header is in seconds, or is a date. */
function retryAfterMs({ headers }: IncomingMessage): number {
  const written = headers['retry-after'] ?? '';
  return /^\d{1,9}$/.test(written) ? Number(written) * 1000 : Date.parse(written) - Date.now();
}

/** The status stands, whatever becomes of the body. */
async function rejectedRecords(response: IncomingMessage): Promise<number> {
  try {
    let body = '';
    for await (const chunk of response.setEncoding('utf8')) {
      body += chunk;
      if (body.length > MAX_REPLY_BYTES) return 0;
    }
    return Number(JSON.parse(body).partialSuccess.rejectedLogRecords);
  } catch {
    return 0;
  }
}

export async function post({ url, headers, ca, source, batch }: Posting): Promise<Answer> {
  const signal = AbortSignal.timeout(REQUEST_TIMEOUT_MS);
  try {
    const request = (url.startsWith('https:') ? tlsRequest : plainRequest)(url, {
      method: 'POST',
      headers: {
        'user-agent': `agentguard/${source.version}`,
        ...headers,
        'content-type': 'application/json',
      },
      ca,
      signal,
    });
    // One that comes after the response has begun would otherwise end the process.
    request.on('error', () => {});
    const [response] = (await once(request.end(logsRequest(batch, source)), 'response')) as [IncomingMessage];
    return {
      status: response.statusCode ?? 0,
      retryAfterMs: retryAfterMs(response),
      rejected: await rejectedRecords(response),
    };
  } catch (error) {
    return { status: 0, code: signal.aborted ? 'ETIMEDOUT' : (error as NodeJS.ErrnoException).code };
  }
}
