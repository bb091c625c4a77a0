/** The gateway's own answers, each in the shape that its client shows to its user. */
import type { IncomingHttpHeaders, ServerResponse } from 'node:http';

export class HttpRefusal extends Error {
  constructor(
    readonly status: number,
    message: string,
    readonly retryAfterSeconds?: number,
  ) {
    super(message);
  }

  /** Returns the reply's status, content type and body. */
  replyTo(headers: IncomingHttpHeaders): [number, string, string | Buffer] {
    return [this.status, ...bodyFor(headers, this.status, `agentguard: ${this.message}`)];
  }
}

function json(value: object): [string, string] {
  return ['application/json', `${JSON.stringify(value)}\n`];
}

/** S3, EC2 and the other services that speak XML each look for the error at a different depth. */
function awsBody({ authorization = '', 'content-type': type = '' }: IncomingHttpHeaders, message: string) {
  const text = message.replace(/[<>&]/g, (character) => `&#${character.charCodeAt(0)};`);
  const error = `<Error><Code>AccessDenied</Code><Message>${text}</Message></Error>`;
  if (authorization.includes('/s3/aws4_request')) return error;
  if (authorization.includes('/ec2/aws4_request')) return `<Response><Errors>${error}</Errors></Response>`;
  return type.includes('x-www-form-urlencoded') ? `<ErrorResponse>${error}</ErrorResponse>` : undefined;
}

function bodyFor(headers: IncomingHttpHeaders, status: number, message: string): [string, string] {
  const [client] = headers['user-agent']?.split('/') ?? [];
  if (client === 'git') return ['text/plain', `${message}\n`];
  if (client === 'npm') return json({ error: message });
  if (client === 'kubectl')
    return json({ kind: 'Status', apiVersion: 'v1', status: 'Failure', code: status, message });
  if (!headers.authorization?.startsWith('AWS4-'))
    return json({ type: 'error', error: { type: 'agentguard', message }, message });
  const xml = awsBody(headers, message);
  return xml ? ['text/xml', xml] : json({ __type: 'AccessDeniedException', message });
}

/** Sends the refusal. If a reply has begun, breaks the connection, so that the client sees it is cut. */
export function refuse(response: ServerResponse, refusal: HttpRefusal): void {
  if (response.headersSent) {
    response.destroy();
    return;
  }
  const [status, type, body] = refusal.replyTo(response.req.headers);
  response.writeHead(status, {
    'content-type': type,
    'content-length': Buffer.byteLength(body),
    // git sends its credentials only once it is asked.
    ...(status === 401 && { 'www-authenticate': 'Basic realm="agentguard"' }),
    ...(refusal.retryAfterSeconds && { 'retry-after': String(refusal.retryAfterSeconds) }),
  });
  response.end(body);
}
