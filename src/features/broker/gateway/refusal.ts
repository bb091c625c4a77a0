/** The gateway's own answers, in the shape that model clients show to their users. */
import type { ServerResponse } from 'node:http';

export class HttpRefusal extends Error {
  constructor(
    readonly status: number,
    message: string,
  ) {
    super(message);
  }
}

function bodyOf(message: string): string {
  return `${JSON.stringify({ type: 'error', error: { type: 'agentguard', message: `agentguard: ${message}` } })}\n`;
}

/** Sends the refusal. If a reply has begun, breaks the connection, so that the client sees it is cut. */
export function refuse(response: ServerResponse, { status, message }: HttpRefusal): void {
  if (response.headersSent) {
    response.destroy();
    return;
  }
  const body = bodyOf(message);
  response.writeHead(status, {
    'content-type': 'application/json',
    'content-length': Buffer.byteLength(body),
    // git sends its credentials only once it is asked.
    ...(status === 401 && { 'www-authenticate': 'Basic realm="agentguard"' }),
  });
  response.end(body);
}
