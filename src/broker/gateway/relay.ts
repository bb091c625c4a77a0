/** Carries one admitted request to its upstream, and the reply back, both as streams. It follows no redirect. */
import type { ClientRequest, IncomingMessage, ServerResponse } from 'node:http';
import type { Readable, Transform } from 'node:stream';
import { TLSSocket } from 'node:tls';
import { createBrotliDecompress, createGunzip, createInflate } from 'node:zlib';
import { Scrubber } from '../scrubber.js';
import type { GarbageMeter } from './garbage.js';
import { replyHeaders, requestHeaders } from './headers.js';
import type { GatewayLimits } from './limits.js';
import type { Route } from './protocol.js';
import { HttpRefusal, refuse } from './refusal.js';
import type { Upstream } from './upstream.js';

const DECODERS = new Map<string, () => Transform>([
  ['gzip', createGunzip],
  ['deflate', createInflate],
  ['br', createBrotliDecompress],
]);

interface Parts {
  request: IncomingMessage;
  response: ServerResponse;
  route: Route;
  upstream: Upstream;
  limits: GatewayLimits;
  garbage: GarbageMeter;
}

export class Relay {
  private readonly outgoing: ClientRequest;
  private readonly timers: NodeJS.Timeout[] = [];
  private hasReply = false;
  private isOver = false;

  constructor(private readonly parts: Parts) {
    const { request, route, upstream, limits } = parts;
    const headers = requestHeaders(request, route, upstream);
    this.outgoing = upstream.request({ method: request.method, path: request.url, headers });
    this.outgoing.setTimeout(limits.upstreamPauseMs, () => this.fail(504, 'has gone silent'));
    this.outgoing.on('response', (reply) => this.answer(reply));
    this.outgoing.on('error', (error) => this.unanswered(error));
    this.outgoing.on('close', () => this.unanswered());
    this.awaitConnection();
    this.sendBody();
  }

  /** A finished exchange has given its connection back to the pool by now, and that is left alone. */
  close(): void {
    this.isOver = true;
    for (const timer of this.timers) clearTimeout(timer);
    this.parts.request.unpipe(this.outgoing);
    this.outgoing.destroy();
  }

  private awaitConnection(): void {
    if (this.outgoing.reusedSocket) return;
    const overdue = setTimeout(
      () => this.fail(502, 'did not accept a connection in time'),
      this.parts.limits.connectMs,
    );
    this.timers.push(overdue);
    this.outgoing.once('socket', (socket) => {
      if (this.outgoing.reusedSocket) clearTimeout(overdue);
      else
        socket.once(socket instanceof TLSSocket ? 'secureConnect' : 'connect', () => clearTimeout(overdue));
    });
  }

  private sendBody(): void {
    const { request, limits, garbage } = this.parts;
    request.on('data', garbage.count).pipe(this.outgoing);
    if (request.complete) return;
    const stalled = setTimeout(() => {
      // While it is paused, the wait is the upstream's doing.
      if (request.isPaused()) stalled.refresh();
      else if (!request.complete) this.end(new HttpRefusal(408, "the request's body stopped coming"));
    }, limits.bodyPauseMs);
    this.timers.push(stalled);
    request.on('data', () => stalled.refresh());
  }

  private answer(reply: IncomingMessage): void {
    const { request, response, upstream, garbage } = this.parts;
    const { headers, statusCode = 0 } = reply;
    this.hasReply = true;
    reply.on('error', () => this.fail(502, 'broke off its reply'));
    const hasBody =
      request.method !== 'HEAD' && ![204, 304].includes(statusCode) && headers['content-length'] !== '0';
    const encoding = (hasBody && headers['content-encoding']?.toLowerCase()) || 'identity';
    const decoder = DECODERS.get(encoding)?.();
    if (
      (encoding !== 'identity' && !decoder) ||
      !/^chunked$/i.test(headers['transfer-encoding'] ?? 'chunked')
    ) {
      this.fail(502, 'encoded its reply in a way that cannot be searched for the secret');
      return;
    }
    if (statusCode < 200) {
      this.fail(502, 'gave a reply with no final status');
      return;
    }
    response.writeHead(statusCode, replyHeaders(reply, this.parts, decoder !== undefined));
    if (headers['content-length'] === undefined) response.flushHeaders();
    decoder?.on('error', () => this.fail(502, 'gave a reply that does not decompress'));
    const body: Readable = decoder ? reply.pipe(decoder) : reply;
    body.on('data', garbage.count).pipe(new Scrubber(upstream.forms)).pipe(response);
  }

  /** Only the code is told, since a parser's message may quote what it read. */
  private unanswered({ code = 'no reply' }: { code?: string; message?: string } = {}): void {
    if (this.hasReply) return;
    const { socket } = this.outgoing;
    const isUntrusted = socket instanceof TLSSocket && socket.authorizationError;
    this.fail(
      502,
      isUntrusted ? `has a certificate that is not trusted (${code})` : `could not be reached (${code})`,
    );
  }

  private fail(status: number, problem: string): void {
    this.end(new HttpRefusal(status, `the upstream ${this.parts.route.upstream.origin} ${problem}`));
  }

  private end(refusal: HttpRefusal): void {
    if (this.isOver) return;
    this.close();
    refuse(this.parts.response, refusal);
  }
}
