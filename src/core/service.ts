/** The daemon is a list of services. All are built first, and then started in the list's order. */
import type { Faults } from './faults.js';
import type { Settings } from './settings/settings.js';

/** A service's constructor takes the parts that it needs, and starts no work that another part could see. */
export interface Service {
  start?(): Promise<void> | void;
  /** Called before the policies are loaded, and whenever the settings change. */
  configure?(settings: Settings): Promise<void> | void;
  /** `apply` waits for this. */
  policyChanged?(): Promise<void> | void;
  /** Called every second. */
  tick?(): void;
  /** Services stop in the reverse of their order. The kernel is left as it is. */
  stop?(): Promise<void> | void;
}

const TICK_MS = 1000;

/** A callback that throws becomes a fault in `status`, and holds up no other service. */
export class Services {
  private readonly all: [string, Service][] = [];
  private ticker?: NodeJS.Timeout;

  constructor(private readonly faults: Faults) {}

  add(services: Record<string, Service>): void {
    this.all.push(...Object.entries(services));
  }

  async start(): Promise<void> {
    for (const [name, service] of this.all) await this.guarded(`starting ${name}`, () => service.start?.());
    this.ticker = setInterval(() => {
      for (const [name, service] of this.all)
        if (service.tick) this.faults.attempt(name, () => service.tick?.());
    }, TICK_MS);
  }

  async configure(settings: Settings): Promise<void> {
    await Promise.all(
      this.all.map(([name, service]) =>
        this.guarded(`settings of ${name}`, () => service.configure?.(settings)),
      ),
    );
  }

  /** Rejects if a service could not follow the new policy, so that `apply` says so. */
  async policyChanged(): Promise<void> {
    const errors = await Promise.all(
      this.all.map(([name, service]) => this.guarded(`policy of ${name}`, () => service.policyChanged?.())),
    );
    const error = errors.find(Boolean);
    if (error) throw error;
  }

  async stop(): Promise<void> {
    clearInterval(this.ticker);
    for (const [name, service] of this.all.toReversed())
      await this.guarded(`stopping ${name}`, () => service.stop?.());
  }

  private async guarded(subject: string, work: () => Promise<void> | void): Promise<Error | undefined> {
    try {
      await work();
      this.faults.clear(subject);
      return undefined;
    } catch (error) {
      this.faults.report(subject, error as Error, { lasting: true });
      return error as Error;
    }
  }
}
