/** Streams one admitted request to its upstream, and the reply back. Redirects are not followed. */
import type { ClientRequest, IncomingMessage, ServerResponse } from 'node:http';
import type { Readable } from 'node:stream';
import { TLSSocket } from 'node:tls';
import { MAX_REPLY_HEADER_BYTES } from '../../../sys/http/client.js';
import { Scrubber, scrubText } from '../scrubber.js';
import { decodersFor } from './content-coding.js';
import type { GarbageMeter } from './garbage.js';
import { replyHeaders, requestHeaders } from './headers.js';
import type { GatewayLimits } from './limits.js';
import type { Outcome, Route } from './protocol.js';
import { HttpRefusal, refuse } from './refusal.js';
import type { Upstream } from './upstream.js';

const MAX_QUOTED_LENGTH = 40;

interface Parts {
  request: IncomingMessage;
  response: ServerResponse;
  route: Route;
  upstream: Upstream;
  limits: GatewayLimits;
  garbage: GarbageMeter;
  /** Told the upstream's status, and the refusal if the gateway gives up on the request. */
  report(outcome: Outcome): void;
}

export class Relay {
  private readonly outgoing: ClientRequest;
  private readonly timers: NodeJS.Timeout[] = [];
  private readonly ending = new AbortController();
  private hasReply = false;

  constructor(private readonly parts: Parts) {
    const { request, route, upstream, limits } = parts;
    const headers = requestHeaders(request, route, upstream);
    const { signal } = this.ending;
    this.outgoing = upstream.request({ method: request.method, path: request.url, headers, signal });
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
    this.ending.abort();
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
      const awaitsHandshake = socket instanceof TLSSocket && !this.outgoing.reusedSocket;
      if (awaitsHandshake) socket.once('secureConnect', () => clearTimeout(overdue));
      else clearTimeout(overdue);
    });
  }

  private sendBody(): void {
    const { request, limits, garbage } = this.parts;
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
    const { request, response, upstream, garbage } = this.parts;
    const { headers, statusCode = 0 } = reply;
    this.hasReply = true;
    reply.on('error', () => this.fail(502, 'broke off its reply'));
    const hasBody =
      request.method !== 'HEAD' && ![204, 304].includes(statusCode) && headers['content-length'] !== '0';
    const { 'content-encoding': coding = '', 'transfer-encoding': framing = 'chunked' } = headers;
    const decoders = hasBody ? decodersFor(coding) : [];
    if (!decoders || !/^chunked$/i.test(framing)) {
      const name = scrubText(decoders ? framing : coding, upstream.forms).slice(0, MAX_QUOTED_LENGTH);
      this.fail(502, `encoded its reply as "${name}", which cannot be searched for the secret`);
      return;
    }
    if (statusCode < 200) {
      this.fail(502, 'gave a reply with no final status');
      return;
    }
    response.writeHead(statusCode, replyHeaders(reply, this.parts, decoders.length > 0));
    this.parts.report({ status: statusCode });
    if (headers['content-length'] === undefined) response.flushHeaders();
    for (const decoder of decoders)
      decoder.on('error', () => this.fail(502, 'gave a reply that does not decompress'));
    const body = decoders.reduce<Readable>((coded, decoder) => coded.pipe(decoder), reply);
    body.on('data', garbage.count).pipe(new Scrubber(upstream.forms)).pipe(response);
  }

  /** Reports only the error's code, since a parser's message may quote the reply. */
  private unanswered({ code = 'no reply' }: { code?: string; message?: string } = {}): void {
    if (!this.hasReply && !this.ending.signal.aborted) this.fail(502, this.describeFailure(code));
  }

  private describeFailure(code: string): string {
    const { socket } = this.outgoing;
    if (socket instanceof TLSSocket && socket.authorizationError)
      return `has a certificate that is not trusted (${code}) under ${this.parts.upstream.trusts}`;
    if (code === 'HPE_HEADER_OVERFLOW') return `sent over ${MAX_REPLY_HEADER_BYTES / 1024} KiB of headers`;
    if (code.startsWith('HPE_')) return `sent a reply that is not valid HTTP (${code})`;
    return socket ? `gave no reply (${code})` : `could not be reached (${code})`;
  }

  private fail(status: number, problem: string): void {
    this.end(new HttpRefusal(status, `the upstream ${this.parts.route.upstream.origin} ${problem}`));
  }

  private end(refusal: HttpRefusal): void {
    if (this.ending.signal.aborted) return;
    this.close();
    this.parts.report({ status: refusal.status, failure: refusal.message });
    refuse(this.parts.response, refusal);
  }
}
