/** Keeps the metrics server's process running, and gives it the text when it asks. */
import type { ChildProcess } from 'node:child_process';
import type { ListenAddress } from '../../settings/settings.js';
import { startChild } from '../child.js';
import { RETRY_MS } from '../limits.js';

export type ServerMessage = 'listening' | 'scrape' | { cannotListen: string | undefined };

export class MetricsEndpoint {
  problem: string | undefined;
  private child: ChildProcess | undefined;
  private restart: NodeJS.Timeout | undefined;
  private restartMs = RETRY_MS.first;

  constructor(
    readonly address: ListenAddress,
    private readonly render: () => string,
  ) {
    this.start();
  }

  close(): void {
    clearTimeout(this.restart);
    this.child?.kill('SIGKILL');
    this.child = undefined;
  }

  private start(): void {
    const { host, port } = this.address;
    const began = performance.now();
    const startAgain = (problem: string): void => {
      this.close();
      this.problem = `cannot serve port ${port} of ${host}: ${problem}`;
      if (performance.now() - began > RETRY_MS.most) this.restartMs = RETRY_MS.first;
      this.restart = setTimeout(() => this.start(), this.restartMs);
      this.restartMs = Math.min(2 * this.restartMs, RETRY_MS.most);
    };
    try {
      const child = startChild('telemetry/metrics/main.js', [host, String(port)], (how) => {
        if (child === this.child) startAgain(`its process ended with ${how}`);
      });
      this.child = child.on('message', (message: ServerMessage) => {
        try {
          if (child === this.child) this.receive(message);
        } catch (error) {
          startAgain((error as Error).message);
        }
      });
    } catch (error) {
      startAgain((error as Error).message);
    }
  }

  private receive(message: ServerMessage): void {
    if (message === 'listening') this.problem = undefined;
    else if (message === 'scrape') this.child?.send(this.render());
    else throw new Error(/^E[A-Z]{1,32}/.exec(String(message.cannotListen))?.[0] ?? 'no reason given');
  }
}
