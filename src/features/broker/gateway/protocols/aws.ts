/** Finds what a request to AWS asks for, and signs it with the real key. The client signed it with its handle. */
import { createHash, createHmac } from 'node:crypto';
import type { IncomingMessage } from 'node:http';
import { parse as parseQuery } from 'node:querystring';
import { SignatureV4 } from '@smithy/signature-v4';
import { type Asked, pathFault } from '../../../../policy/grants/request-pattern.js';
import { readAwsKeys } from '../../secret-forms.js';
import { HttpRefusal } from '../refusal.js';

const SCOPE = /^AWS4-HMAC-SHA256 +Credential=\w+\/\d{8}\/([a-z\d-]+)\/([a-z\d-]+)\/aws4_request/;
const REGION = /^[a-z]{2,4}(-[a-z]+)+-\d+$/;
const PAYLOAD_HASH = 'x-amz-content-sha256';

export interface Scope {
  region: string;
  service: string;
}

function malformed(problem: string): HttpRefusal {
  return new HttpRefusal(400, `this request to AWS cannot be signed: ${problem}`);
}

export function scopeOf({ headers }: IncomingMessage): Scope {
  const [, region, service] = SCOPE.exec(headers.authorization ?? '') ?? [];
  if (!region || !service) throw malformed('it has no Authorization header of Signature Version 4');
  if (String(headers[PAYLOAD_HASH]).startsWith('STREAMING-AWS4'))
    throw malformed('it signs each chunk of its body');
  return { region, service };
}

/** S3's clients state their body's hash, so an object of any size streams. */
export function needsBody({ headers }: IncomingMessage, { service }: Scope): boolean {
  return service !== 's3' || headers[PAYLOAD_HASH] === undefined;
}

/** Any customer can own other names under amazonaws.com, such as a bucket's, where an action means nothing. */
function isServiceHost(host: string, { region, service }: Scope): boolean {
  const names = [service, `${service}-fips`, `api.${service}`];
  const places = ['', ...(REGION.test(region) ? [`.${region}`] : [])];
  return (
    service !== 's3' && names.some((name) => places.some((place) => host === `${name}${place}.amazonaws.com`))
  );
}

/** Returns every action that a server might read from the request, since each protocol has its own place. */
function actionsOf({ url = '', headersDistinct }: IncomingMessage, body: Buffer): string[] {
  const forms = [url.slice('/?'.length), body.toString('latin1')].map((text) =>
    parseQuery(text.replaceAll(';', '&'), '&', '=', { maxKeys: 0 }),
  );
  const parameters = forms
    .flatMap(Object.entries)
    .filter(([name]) => /^(action|operation)$/i.test(name.trim()));
  const targets = headersDistinct['x-amz-target']?.map((target) => target.replace(/^[\w.]*\./, '')) ?? [];
  const actions = [...new Set([...parameters.flatMap(([, values]) => values ?? []), ...targets])];
  if (actions.some((action) => !/^\w{1,100}$/.test(action))) throw malformed('its action is no name');
  return actions;
}

/** A copy reads its source, which the client names in a header. */
function copySourcesOf({ headersDistinct }: IncomingMessage, { host }: Asked): Asked[] {
  return (headersDistinct['x-amz-copy-source'] ?? []).map((source) => {
    const [, bucket, key = ''] = /^\/?([a-z\d.-]+)(\/[^?]*)/.exec(source) ?? [];
    if (!bucket || pathFault(key)) throw malformed('the source of its copy is no plain bucket and key');
    const [, endpoint] = /^.+(\.s3[.-].*)$/.exec(host) ?? [];
    return endpoint
      ? { method: 'GET', host: bucket + endpoint, path: key }
      : { method: 'GET', host, path: `/${bucket}${key}` };
  });
}

export function readAwsRequest(request: IncomingMessage, asked: Asked, scope: Scope, body?: Buffer): Asked[] {
  const actions =
    body && asked.path === '/' && isServiceHost(asked.host, scope) ? actionsOf(request, body) : [];
  if (actions.length === 0) return [asked, ...copySourcesOf(request, asked)];
  return actions.map((action) => ({ ...asked, operation: `${scope.service}:${action}` }));
}

type Data = string | ArrayBuffer | ArrayBufferView;

function bytesOf(data: Data): Buffer {
  if (ArrayBuffer.isView(data)) return Buffer.from(data.buffer, data.byteOffset, data.byteLength);
  return Buffer.from(data as string);
}

/** Node's hashes, in the shape that the signer takes. */
class Sha256 {
  private readonly hash;

  constructor(key?: Data) {
    this.hash = key ? createHmac('sha256', bytesOf(key)) : createHash('sha256');
  }

  update(data: Data): void {
    this.hash.update(bytesOf(data));
  }

  async digest(): Promise<Uint8Array> {
    return this.hash.digest();
  }
}

/** Returns the headers to send: the client's `copied` ones, and the signature's. */
export async function signForAws(
  { method = '', url = '' }: IncomingMessage,
  { origin, copied, body }: { origin: string; copied: [string, string][]; body?: Buffer },
  scope: Scope,
  secret: string,
): Promise<[string, string][]> {
  const { host, hostname } = new URL(origin);
  const signable = new Map([['host', host]]);
  for (const [written, value] of copied) {
    const name = written.toLowerCase();
    if (/^(x-amz|content-)/.test(name)) signable.set(name, [signable.get(name) ?? [], value].flat().join());
  }
  const [, path = '', query = ''] = /^([^?]*)\??(.*)$/.exec(url) ?? [];
  const signer = new SignatureV4({
    ...scope,
    credentials: readAwsKeys(secret),
    sha256: Sha256,
    // S3 alone signs the path as it is sent, and demands the body's hash in a header.
    uriEscapePath: scope.service !== 's3',
    applyChecksum: scope.service === 's3',
  });
  const { headers } = await signer.sign({
    ...{ method, protocol: 'https:', hostname, path, body, headers: Object.fromEntries(signable) },
    query: parseQuery(query, '&', '=', { maxKeys: 0 }) as Record<string, string | string[]>,
  });
  return [...copied, ...Object.entries(headers).filter(([name]) => !signable.has(name))];
}
