/**
 * An ssh agent that signs only logins to a grant's hosts. The client is not trusted to say which host that is:
 * a login is signed only for a session whose id a listed host's key has signed.
 */
import { createHash } from 'node:crypto';
import { createServer, type Server, type Socket } from 'node:net';
import { pipeline } from 'node:stream/promises';
import { describeTarget } from '../../../policy/grants/ssh-grant.js';
import type { SshGrant } from '../../../policy/model.js';
import {
  type Binding,
  FAILURE,
  identitiesReply,
  type Login,
  messagesOf,
  readLogin,
  readRequest,
  SUCCESS,
  signatureReply,
} from '../ssh/agent-messages.js';
import { isSignedBy, type PrivateKey, readPrivateKey } from '../ssh/keys.js';
import { wireStrings } from '../ssh/wire.js';
import type { Credentials } from './credentials.js';
import type { Caller, GatewayHooks } from './hooks.js';
import type { GatewayLimits } from './limits.js';
import type { Holding, Passes } from './passes.js';
import { cut } from './protocol.js';

/** ssh needs about four. */
const MAX_MESSAGES_PER_CONNECTION = 64;

type HeldKey = Holding<SshGrant> & { key: PrivateKey };

interface Connection {
  caller: Caller;
  user: number;
  /** A second one means that the agent was forwarded to the first one's host. */
  bindings: Binding[];
}

function fingerprintOf(key: Buffer): string {
  return `SHA256:${createHash('sha256').update(key).digest('base64').replace(/=+$/, '')}`;
}

/** Returns the login, with the key of the host that it provably goes to. Throws the reason if there is none. */
function boundLogin(data: Buffer, [binding, another]: Binding[]): Login & { hostKey: Buffer } {
  const login = readLogin(data);
  if (!login) throw new Error('the key signs only logins');
  if (!binding) throw new Error('the client did not show which host this is for; OpenSSH does since 8.9');
  const { hostKey, session, signature, forwards } = binding;
  if (forwards || another) throw new Error('the key is not forwarded');
  if (
    !session.equals(login.session) ||
    !hostKey.equals(login.hostKey ?? hostKey) ||
    !isSignedBy(hostKey, session, signature)
  )
    throw new Error("the host's own key, with no certificate, did not sign this session");
  return { ...login, hostKey };
}

export class KeyAgent {
  readonly server: Server = createServer((socket) => this.accept(socket));

  constructor(
    private readonly parts: {
      hooks: GatewayHooks;
      passes: Passes;
      credentials: Credentials;
      limits: GatewayLimits;
    },
  ) {}

  private accept(socket: Socket): void {
    const { hooks, passes, limits } = this.parts;
    const caller = hooks.identify(socket);
    const quota = caller && passes.connect(caller);
    if (!caller || !quota) {
      socket.destroy();
      return;
    }
    socket.on('close', quota.release).setTimeout(limits.keepAliveMs, () => socket.destroy());
    const connection: Connection = { caller, user: quota.user, bindings: [] };
    pipeline(socket, (chunks: AsyncIterable<Buffer>) => this.replies(chunks, connection), socket).catch(
      () => {},
    );
  }

  private async *replies(chunks: AsyncIterable<Buffer>, connection: Connection): AsyncGenerator<Buffer> {
    let count = 0;
    for await (const message of messagesOf(chunks)) {
      if (++count > MAX_MESSAGES_PER_CONNECTION) throw new Error('too many messages');
      yield wireStrings(await this.answer(message, connection));
    }
  }

  private async answer(message: Buffer, connection: Connection): Promise<Buffer> {
    const request = readRequest(message);
    if (request.kind === 'other') return FAILURE;
    if (request.kind === 'bind') {
      connection.bindings = [...connection.bindings.slice(0, 1), request];
      return SUCCESS;
    }
    const keys = await this.keysOf(connection.caller);
    if (request.kind === 'list')
      return identitiesReply(
        keys.map(({ key, grant }) => ({ blob: key.blob, comment: `agentguard ${grant.name}` })),
      );
    for (const held of keys.filter(({ key }) => key.blob.equals(request.key))) {
      const signature = await this.signAndRecord(held, request.data, connection);
      if (signature) return signatureReply(signature);
    }
    return FAILURE;
  }

  /** Leaves out a secret that has no usable value, which `status` shows. */
  private async keysOf(caller: Caller): Promise<HeldKey[]> {
    const { passes, credentials } = this.parts;
    const reading = passes.heldBy(caller).map(async ({ pass, grant }): Promise<HeldKey[]> => {
      const access = grant.kind === 'ssh' && (await credentials.get(grant, pass.uid).catch(() => undefined));
      return access ? [{ pass, grant: grant as SshGrant, key: readPrivateKey(access.value) }] : [];
    });
    return (await Promise.all(reading)).flat();
  }

  private async signAndRecord(
    held: HeldKey,
    data: Buffer,
    connection: Connection,
  ): Promise<Buffer | undefined> {
    const { hooks } = this.parts;
    const { pid, lineage } = connection.caller;
    const exe = cut(await hooks.programOf(pid));
    const use = {
      lease: held.pass.lease,
      secret: held.pass.secret,
      neighbourhood: lineage.at(-1) ?? 0,
      pid,
      exe,
    };
    try {
      const { signature, target } = await this.sign(held, data, connection);
      hooks.record({ ...use, request: cut(`ssh ${target}`) }, connection.user);
      return signature;
    } catch (error) {
      hooks.record({ ...use, request: 'ssh', refusal: cut((error as Error).message) }, connection.user);
      return undefined;
    }
  }

  private async sign(held: HeldKey, data: Buffer, { caller, bindings }: Connection) {
    const { hooks, passes } = this.parts;
    const { grant, pass, key } = held;
    const { user, hostKey, algorithm, ...login } = boundLogin(data, bindings);
    const hostKeys = await hooks.daemon.call('hostKeys', { secret: grant.name, uid: pass.uid });
    if (!passes.isCurrent(grant) || !passes.find(pass.handle))
      throw new Error('the lease ended or changed meanwhile');
    passes.check(held, caller);
    const hosts = grant.targets.filter((_, at) => hostKeys[at]?.includes(hostKey.toString('base64')));
    if (hosts.length === 0)
      throw new Error(`no host of the grant has the key ${fingerprintOf(hostKey)} in ${grant.knownHosts}`);
    const target = hosts.find((each) => (each.user ?? user) === user);
    if (!target)
      throw new Error(`on that host, the policy allows only ${hosts.map(describeTarget).join(', ')}`);
    const signature = login.key.equals(key.blob) ? key.sign(algorithm, data) : undefined;
    if (!signature) throw new Error('the login names another key or algorithm');
    passes.spend(held);
    return { signature, target: describeTarget({ ...target, user }) };
  }
}
