/** Sends events to an OTLP collector, through an exporter process that runs only while there are events. */
import { hostname } from 'node:os';
import type { ReadFile } from '../../../core/settings/files.js';
import { parseHeaders } from '../../../core/settings/headers.js';
import type { OtlpSettings } from '../../../core/settings/settings.js';
import { startProcess } from '../../../sys/helper/start.js';
import { Supervisor } from '../../../sys/helper/supervisor.js';
import { builtFile } from '../../../sys/locations.js';
import { EXPORTER_IDLE_MS, GATHER_MS, REQUEST_TIMEOUT_MS } from '../limits.js';
import type { Batch, Delivery, Destination } from '../sender.js';
import { ANSWER, type Answer, type ExporterCalls, type Posting } from './protocol.js';

/** OTLP forbids a retry after any other status. */
const RETRYABLE_STATUSES = [429, 502, 503, 504];
/** Well above two requests' own time-outs, since the exporter may be slow on a busy machine. */
const ANSWER_TIMEOUT_MS = 3 * REQUEST_TIMEOUT_MS;

/** Returns why the reply shows that the endpoint is not a collector's, so that no collector has the events. */
function whyMisdirected({ status, isWebPage }: Answer): string | undefined {
  if (status >= 300 && status < 400) return 'a redirect that is not followed; set the endpoint to its target';
  if (status === 415) return "as it takes neither of OTLP's encodings";
  return status < 300 && isWebPage ? "but with a web page, so it is not a collector's endpoint" : undefined;
}

export interface CollectorParts {
  version: string;
  headersFile: string;
  read: ReadFile;
}

export class Collector implements Destination {
  readonly pauseMs = GATHER_MS / 4;
  private readonly exporter = new Supervisor(() =>
    startProcess<ExporterCalls>({
      name: "the exporter's process",
      entry: builtFile('features/telemetry/otlp/main.js'),
      replies: { post: ANSWER },
      idleMs: EXPORTER_IDLE_MS,
    }),
  );

  constructor(
    private readonly settings: OtlpSettings,
    private readonly parts: CollectorParts,
  ) {}

  async deliver(batch: Batch): Promise<Delivery> {
    const { url } = this.settings;
    const source = { hostname: hostname(), version: this.parts.version };
    const posting = { url, ...this.credentials(), source, batch };
    const answer = await this.exporter.call('post', posting, ANSWER_TIMEOUT_MS);
    const { status, rejected } = answer;
    if (status === 0) {
      // Stop the exporter, so that an offline machine keeps no idle process.
      this.close();
      return { kind: 'try-again', problem: `cannot reach ${url}: ${answer.code}` };
    }
    const problem = `${url} answered with status ${status}`;
    const misdirection = whyMisdirected(answer);
    if (misdirection) return { kind: 'try-again', problem: `${problem}, ${misdirection}` };
    if (RETRYABLE_STATUSES.includes(status))
      return { kind: 'try-again', problem, afterMs: answer.retryAfterMs };
    if (status < 200 || status >= 300) return { kind: 'delivered', refused: batch.events.length, problem };
    return { kind: 'delivered', refused: rejected };
  }

  close(): void {
    void this.exporter.stop();
  }

  /** Reads the files for each batch, so that a token can be replaced. While a file is bad, events wait. */
  private credentials(): Pick<Posting, 'headers' | 'ca'> {
    const { headersFile, read } = this.parts;
    const { ca: caFile } = this.settings;
    const headers = read(headersFile, { isSecret: true });
    const ca = caFile && read(caFile)?.toString();
    if (caFile && !ca?.includes('-----BEGIN CERTIFICATE-----'))
      throw new Error(`${caFile} ${ca === undefined ? 'does not exist' : 'holds no certificate in PEM'}`);
    return { headers: headers ? parseHeaders(headersFile, headers) : {}, ca };
  }
}
