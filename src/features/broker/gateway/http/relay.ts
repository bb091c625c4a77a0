/** Streams one admitted request to its upstream, and the reply back. Redirects are not followed. */
import type { ClientRequest, IncomingMessage, ServerResponse } from 'node:http';
import type { Socket } from 'node:net';
import { pipeline, type Readable } from 'node:stream';
import { TLSSocket } from 'node:tls';
import { MAX_REPLY_HEADER_BYTES } from '../../../../sys/http/client.js';
import { Scrubber, scrubText } from '../../scrubber.js';
import type { Access } from '../credentials.js';
import type { GarbageMeter } from '../garbage.js';
import type { GatewayLimits } from '../limits.js';
import type { Outcome } from '../protocol.js';
import { HttpRefusal, refuse } from '../refusal.js';
import { decodersFor } from './content-coding.js';
import { framingOf, type ReplyTerms, replyHeaders, UPGRADE } from './headers.js';
import { FrameScrubber, opensWebSocket } from './websocket.js';

const MAX_QUOTED_LENGTH = 40;

/** A request that has been admitted, as it goes upstream. */
export interface Admitted extends Pick<ReplyTerms, 'cargo' | 'renamed'> {
  origin: string;
  access: Access;
  headers: [string, string][];
  /** What was read of the body in order to judge it: its start, or all that is to be sent. */
  read?: { bytes: Buffer; isWhole: boolean };
}

interface Parts extends Admitted {
  request: IncomingMessage;
  response: ServerResponse;
  limits: GatewayLimits;
  garbage: GarbageMeter;
  /** Told the upstream's status, and the refusal if the gateway gives up on the request. */
  report(outcome: Outcome): void;
}

export class Relay {
  private readonly outgoing: ClientRequest;
  private readonly timers: NodeJS.Timeout[] = [];
  private readonly connecting = new AbortController();
  private isClosed = false;
  private hasReply = false;
  private webSocket?: Socket;

  constructor(private readonly parts: Parts) {
    const { request, origin, access, read, limits } = parts;
    const framing = framingOf(request, read?.isWhole ? read.bytes : undefined);
    const headers = ['Host', origin.replace(/^.*\//, ''), ...parts.headers.flat(), ...framing];
    const connectSignal = this.connecting.signal;
    this.outgoing = access
      .clientFor(origin)
      .request({ method: request.method, path: request.url, headers, connectSignal });
    if (opensWebSocket(request))
      this.outgoing.on('upgrade', (reply, socket, head) => this.carryWebSocket(reply, socket, head));
    this.outgoing.setTimeout(limits.upstreamPauseMs, () => this.fail(504, 'has gone silent'));
    this.outgoing.on('response', (reply) => this.answer(reply));
    this.outgoing.on('error', (error) => this.unanswered(error));
    this.outgoing.on('close', () => this.unanswered());
    this.awaitConnection();
    this.sendBody();
  }

  /** Aborts the upstream request. A finished one has already returned its connection to the pool. */
  close(): void {
    for (const timer of this.timers) clearTimeout(timer);
    this.parts.request.unpipe(this.outgoing);
    this.isClosed = true;
    // An abort makes an error with a stack, which costs more than judging the request did.
    if (!this.outgoing.socket) this.connecting.abort();
    this.outgoing.destroy();
    this.webSocket?.destroy();
  }

  private awaitConnection(): void {
    if (this.outgoing.reusedSocket) return;
    const overdue = setTimeout(
      () => this.fail(502, 'did not accept a connection in time'),
      this.parts.limits.connectMs,
    );
    this.timers.push(overdue);
    this.outgoing.once('socket', (socket) => {
      const awaitsHandshake = socket instanceof TLSSocket && !this.outgoing.reusedSocket;
      if (awaitsHandshake) socket.once('secureConnect', () => clearTimeout(overdue));
      else clearTimeout(overdue);
    });
  }

  private sendBody(): void {
    const { request, read, limits, garbage } = this.parts;
    if (read?.isWhole || opensWebSocket(request)) {
      this.outgoing.end(read?.bytes);
      return;
    }
    if (read) this.outgoing.write(read.bytes);
    request.on('data', garbage.count).pipe(this.outgoing);
    if (request.complete) return;
    const stalled = setTimeout(() => {
      // A paused request is waiting for the upstream, so the client is not at fault.
      if (request.isPaused()) stalled.refresh();
      else if (!request.complete) this.end(new HttpRefusal(408, "the request's body stopped coming"));
    }, limits.bodyPauseMs);
    this.timers.push(stalled);
    request.on('data', () => stalled.refresh());
  }

  private answer(reply: IncomingMessage): void {
    const { request, response, access, cargo, garbage } = this.parts;
    const { headers, statusCode = 0 } = reply;
    this.hasReply = true;
    reply.on('error', () => this.fail(502, 'broke off its reply'));
    const hasBody =
      request.method !== 'HEAD' && ![204, 304].includes(statusCode) && headers['content-length'] !== '0';
    const { 'content-encoding': coding = '', 'transfer-encoding': framing = 'chunked' } = headers;
    const decoders = hasBody && cargo === 'secret' ? decodersFor(coding) : [];
    if (!decoders || !/^chunked$/i.test(framing)) {
      const name = scrubText(decoders ? framing : coding, access.forms).slice(0, MAX_QUOTED_LENGTH);
      this.fail(502, `encoded its reply as "${name}", which cannot be searched for the secret`);
      return;
    }
    if (statusCode < 200) {
      this.fail(502, 'gave a reply with no final status');
      return;
    }
    response.writeHead(
      statusCode,
      replyHeaders(reply, { ...this.parts, forms: access.forms }, decoders.length > 0),
    );
    this.parts.report({ status: statusCode });
    if (headers['content-length'] === undefined) response.flushHeaders();
    for (const decoder of decoders)
      decoder.on('error', () => this.fail(502, 'gave a reply that does not decompress'));
    const body = decoders.reduce<Readable>((coded, decoder) => coded.pipe(decoder), reply);
    body.on('data', garbage.count).pipe(new Scrubber(access.forms)).pipe(response);
  }

  private carryWebSocket(reply: IncomingMessage, upstream: Socket, head: Buffer): void {
    const { request, response, access, garbage } = this.parts;
    this.hasReply = true;
    this.webSocket = upstream.setTimeout(0);
    upstream.unshift(head);
    const headers = replyHeaders(reply, { ...this.parts, forms: access.forms }, false);
    response.writeHead(101, [...headers, ...UPGRADE]).flushHeaders();
    this.parts.report({ status: 101 });
    const client = request.socket;
    client.on('data', garbage.count).pipe(upstream);
    pipeline(upstream, new FrameScrubber(access.forms), client, () => client.destroy());
    upstream.on('data', garbage.count);
  }

  /** Reports only the error's code, since a parser's message may quote the reply. */
  private unanswered({ code = 'no reply' }: { code?: string; message?: string } = {}): void {
    if (!this.hasReply && !this.isClosed) this.fail(502, this.describeFailure(code));
  }

  private describeFailure(code: string): string {
    const { socket } = this.outgoing;
    if (socket instanceof TLSSocket && socket.authorizationError)
      return `has a certificate that is not trusted (${code}) under ${this.parts.access.trusts}`;
    if (code === 'HPE_HEADER_OVERFLOW') return `sent over ${MAX_REPLY_HEADER_BYTES / 1024} KiB of headers`;
    if (code.startsWith('HPE_')) return `sent a reply that is not valid HTTP (${code})`;
    return socket ? `gave no reply (${code})` : `could not be reached (${code})`;
  }

  private fail(status: number, problem: string): void {
    this.end(new HttpRefusal(status, `the upstream ${this.parts.origin} ${problem}`));
  }

  private end(refusal: HttpRefusal): void {
    if (this.isClosed) return;
    this.close();
    this.parts.report({ status: refusal.status, failure: refusal.message });
    refuse(this.parts.response, refusal);
  }
}
