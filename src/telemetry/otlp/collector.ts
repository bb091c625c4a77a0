/** A collector, as the daemon sees it: through an exporter's process that runs only while there are events. */
import type { ChildProcess } from 'node:child_process';
import { hostname } from 'node:os';
import type { ReadFile } from '../../settings/files.js';
import { parseHeaders } from '../../settings/headers.js';
import type { OtlpSettings } from '../../settings/settings.js';
import { startChild } from '../child.js';
import { EXPORTER_IDLE_MS, GATHER_MS, REQUEST_TIMEOUT_MS } from '../limits.js';
import type { Batch, Destination, Outcome } from '../sender.js';
import { checkedAnswer, type Posting } from './protocol.js';

/** The protocol forbids trying again after any other. */
const RETRYABLE_STATUSES = [429, 502, 503, 504];
/** It has to start first, on a machine that may be busy. */
const ANSWER_TIMEOUT_MS = 3 * REQUEST_TIMEOUT_MS;

export interface CollectorParts {
  version: string;
  headersFile: string;
  read: ReadFile;
}

export class Collector implements Destination {
  readonly pauseMs = GATHER_MS / 4;
  private child: ChildProcess | undefined;
  private timer: NodeJS.Timeout | undefined;
  private asked: { resolve(message: unknown): void; reject(error: Error): void } | undefined;

  constructor(
    private readonly settings: OtlpSettings,
    private readonly parts: CollectorParts,
  ) {}

  async deliver(batch: Batch): Promise<Outcome> {
    const { url } = this.settings;
    const source = { hostname: hostname(), version: this.parts.version };
    const answer = checkedAnswer(await this.ask({ url, ...this.credentials(), source, batch }));
    const { status, rejected } = answer;
    if (status === 0) {
      // A machine that is offline keeps no process waiting.
      this.close();
      return { kind: 'try-again', problem: `cannot reach ${url}: ${answer.code}` };
    }
    const problem = `${url} answered with status ${status}`;
    if (RETRYABLE_STATUSES.includes(status))
      return { kind: 'try-again', problem, afterMs: answer.retryAfterMs };
    if (status < 200 || status >= 300) return { kind: 'delivered', refused: batch.events.length, problem };
    return { kind: 'delivered', refused: rejected };
  }

  close(): void {
    this.end('was stopped');
  }

  /** Read for each batch, so that a token can be replaced at any time. While one is bad, the events wait. */
  private credentials(): Pick<Posting, 'headers' | 'ca'> {
    const { headersFile, read } = this.parts;
    const { ca: caFile } = this.settings;
    const headers = read(headersFile, { isSecret: true });
    const ca = caFile && read(caFile)?.toString();
    if (caFile && !ca?.includes('-----BEGIN CERTIFICATE-----'))
      throw new Error(`${caFile} ${ca === undefined ? 'does not exist' : 'holds no certificate in PEM'}`);
    return { headers: headers ? parseHeaders(headersFile, headers) : {}, ca };
  }

  private ask(posting: Posting): Promise<unknown> {
    return new Promise((resolve, reject) => {
      this.asked = { resolve, reject };
      this.child ??= this.start();
      this.child.send(posting);
      this.endIn(ANSWER_TIMEOUT_MS);
    });
  }

  private start(): ChildProcess {
    const child = startChild('telemetry/otlp/main.js', [], (how) => {
      if (child === this.child) this.end(`ended with ${how}`);
    });
    return child.on('message', (message) => {
      if (child !== this.child) return;
      this.asked?.resolve(message);
      this.endIn(EXPORTER_IDLE_MS);
    });
  }

  private endIn(ms: number): void {
    clearTimeout(this.timer);
    this.timer = setTimeout(() => this.end('stopped answering'), ms);
  }

  private end(how: string): void {
    clearTimeout(this.timer);
    this.child?.kill('SIGKILL');
    this.child = undefined;
    this.asked?.reject(new Error(`the exporter's process ${how}`));
  }
}
