/** The part of ssh's agent protocol that signing in needs, with OpenSSH's session-bind (its PROTOCOL.agent). */
import { attempt } from '../../../base/attempt.js';
import { Malformed, WireReader, wireNumber, wireStrings } from './wire.js';

export const MAX_MESSAGE_BYTES = 32 * 1024;
const LENGTH_BYTES = 4;
const [LIST, IDENTITIES, SIGN, SIGNATURE, EXTENSION, USERAUTH_REQUEST] = [11, 12, 13, 14, 27, 50];
const HOST_BOUND = 'publickey-hostbound-v00@openssh.com';

export const FAILURE = Buffer.of(5);
export const SUCCESS = Buffer.of(6);

/** The server's signature of a session's id, which shows whose session it is. */
export interface Binding {
  hostKey: Buffer;
  session: Buffer;
  signature: Buffer;
  forwards: boolean;
}

export type AgentRequest =
  | { kind: 'list' }
  | ({ kind: 'bind' } & Binding)
  | { kind: 'sign'; key: Buffer; data: Buffer }
  /** Anything else, such as adding a key, and anything malformed. */
  | { kind: 'other' };

/** What a client signs in order to sign in (RFC 4252, section 7). */
export interface Login {
  session: Buffer;
  user: string;
  algorithm: string;
  key: Buffer;
  hostKey?: Buffer;
}

/** Yields each message of a stream. Throws for one over the limit, before it is read. */
export async function* messagesOf(chunks: AsyncIterable<Buffer> | Iterable<Buffer>): AsyncGenerator<Buffer> {
  let unread = Buffer.alloc(0);
  for await (const chunk of chunks) {
    unread = Buffer.concat([unread, chunk]);
    while (unread.length >= LENGTH_BYTES) {
      const end = LENGTH_BYTES + unread.readUInt32BE();
      if (end > LENGTH_BYTES + MAX_MESSAGE_BYTES) throw new Malformed('a message that is too long');
      if (unread.length < end) break;
      yield unread.subarray(LENGTH_BYTES, end);
      unread = unread.subarray(end);
    }
  }
}

function readWhole<Result>(
  bytes: Buffer,
  read: (fields: WireReader) => Result | undefined,
): Result | undefined {
  return attempt(() => {
    const fields = new WireReader(bytes);
    const result = read(fields);
    fields.end();
    return result;
  });
}

export function readRequest(message: Buffer): AgentRequest {
  const request = readWhole<AgentRequest>(message, (fields) => {
    const type = fields.byte();
    if (type === LIST) return { kind: 'list' };
    if (type === SIGN) {
      // The flags only choose RSA's hash, which the login names too.
      const [key, data] = [fields.string(), fields.string(), fields.number()];
      return { kind: 'sign', key, data };
    }
    if (type !== EXTENSION || fields.text() !== 'session-bind@openssh.com') return undefined;
    const [hostKey, session, signature] = [fields.string(), fields.string(), fields.string()];
    return { kind: 'bind', hostKey, session, signature, forwards: fields.byte() !== 0 };
  });
  return request ?? { kind: 'other' };
}

/** Undefined for any other data, such as a commit to sign. */
export function readLogin(data: Buffer): Login | undefined {
  return readWhole(data, (fields) => {
    const [session, type, user, service, method] = [
      fields.string(),
      fields.byte(),
      fields.text(),
      fields.text(),
      fields.text(),
    ];
    const isLogin = type === USERAUTH_REQUEST && service === 'ssh-connection' && fields.byte() === 1;
    if (!isLogin || (method !== 'publickey' && method !== HOST_BOUND)) return undefined;
    const [algorithm, key] = [fields.text(), fields.string()];
    return { session, user, algorithm, key, hostKey: method === HOST_BOUND ? fields.string() : undefined };
  });
}

export function identitiesReply(keys: { blob: Buffer; comment: string }[]): Buffer {
  const entries = keys.map(({ blob, comment }) => wireStrings(blob, comment));
  return Buffer.concat([Buffer.of(IDENTITIES), wireNumber(keys.length), ...entries]);
}

export function signatureReply(signature: Buffer): Buffer {
  return Buffer.concat([Buffer.of(SIGNATURE), wireStrings(signature)]);
}
