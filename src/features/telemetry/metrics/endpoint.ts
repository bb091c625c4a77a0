/** Keeps the metrics server's process running, and renders the metrics when it asks. */
import type { ListenAddress } from '../../../core/settings/settings.js';
import { startProcess } from '../../../sys/helper/start.js';
import { Supervisor } from '../../../sys/helper/supervisor.js';
import { builtFile } from '../../../sys/locations.js';
import { PING_DEADLINE_MS, RETRY_MS } from '../limits.js';

export class MetricsEndpoint {
  problem: string | undefined;
  private readonly server: Supervisor<Record<never, never>>;

  constructor(
    readonly address: ListenAddress,
    render: () => string,
    /** Called when a server that was working has died or hung, however soon the next one listens. */
    replaced: (cause: Error) => void,
  ) {
    let isServing = false;
    const report = (error?: Error): void => {
      if (error && isServing) replaced(error);
      isServing = !error;
      this.problem = error && `cannot serve port ${address.port} of ${address.host}: ${error.message}`;
    };
    const options = {
      name: 'its process',
      entry: builtFile('features/telemetry/metrics/main.js'),
      settings: address,
      replies: {},
      started: () => report(),
      handlers: { scrape: render },
    };
    this.server = new Supervisor(() => startProcess(options), {
      backOffMs: RETRY_MS,
      pingDeadlineMs: PING_DEADLINE_MS,
      failed: report,
    });
    this.server.keep();
  }

  close(): void {
    void this.server.stop();
  }
}
