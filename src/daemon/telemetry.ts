/** Events and metrics for the administrator's own systems. None of it is started until the settings ask. */
import { statSync } from 'node:fs';
import { JOURNAL, OTLP_HEADERS, RECEIPTS } from '../host/locations.js';
import { releaseId, version } from '../host/release.js';
import { kernelStatus } from '../kernel/caller.js';
import { sha256 } from '../receipts/signing.js';
import { readRootsFile } from '../settings/files.js';
import type { Settings } from '../settings/settings.js';
import type { Readings } from '../telemetry/metrics/catalogue.js';
import type { Outlets } from '../telemetry/outlets.js';
import type { Core, Service } from './daemon.js';

type Parts = Pick<Core, 'faults' | 'journal' | 'policies' | 'pump' | 'receipts' | 'registry'>;

function storeBytes(file: string): number {
  const size = (path: string): number => statSync(path, { throwIfNoEntry: false })?.size ?? 0;
  return size(file) + size(`${file}-wal`);
}

function readingsOf({ faults, policies, pump, receipts, registry }: Parts, release: string): Readings {
  const { enforcing, dryRun } = kernelStatus();
  const applied = policies.get('applied')?.source;
  return {
    release,
    enforcing,
    dryRun,
    policy: applied && { sha256: sha256(applied.text), appliedAt: applied.appliedAt },
    neighbourhoods: registry.all().length,
    faults: faults.current().length,
    lost: { denials: pump.lost(), allowed: pump.lostActivity(), receipts: receipts.lost() },
    storeBytes: { journal: storeBytes(JOURNAL), receipts: storeBytes(RECEIPTS) },
  };
}

async function openOutlets(parts: Parts): Promise<Outlets> {
  const { faults, journal } = parts;
  const release = releaseId();
  const outlets = new (await import('../telemetry/outlets.js')).Outlets({
    version: version(),
    headersFile: OTLP_HEADERS,
    read: readRootsFile,
    readings: () => readingsOf(parts, release),
    state: (subject, problem) =>
      problem === undefined
        ? faults.clear(subject)
        : faults.report(subject, new Error(problem), { lasting: true }),
    dropped: (subject, message) => faults.report(subject, new Error(message)),
  });
  journal.onAppend((event) => outlets.add(event));
  return outlets;
}

export class Telemetry implements Service {
  private outlets: Outlets | undefined;

  constructor(private readonly parts: Parts) {}

  async configure({ events, metrics }: Settings): Promise<void> {
    if (events.journald || events.otlp || metrics) this.outlets ??= await openOutlets(this.parts);
    await this.outlets?.configure({ events, metrics });
  }

  tick(): void {
    this.outlets?.report();
  }

  async stop(): Promise<void> {
    await this.outlets?.close();
  }
}
