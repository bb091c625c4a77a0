/** Exports events and metrics. None of that code is loaded until the settings ask for it. */
import { createHash } from 'node:crypto';
import { statSync } from 'node:fs';
import type { Needs } from '../../core/core.js';
import type { Service } from '../../core/service.js';
import { readRootsFile } from '../../core/settings/files.js';
import type { Settings } from '../../core/settings/settings.js';
import { kernelStatus } from '../../kernel/caller.js';
import { JOURNAL, OTLP_HEADERS, RECEIPTS } from '../../sys/locations.js';
import { releaseId, version } from '../../sys/release.js';
import type { Readings } from './metrics/catalogue.js';
import { possibleDenials } from './metrics/possible-denials.js';
import type { Outlets } from './outlets.js';

type Parts = Needs<'faults' | 'journal' | 'policies' | 'pump' | 'registry'> & {
  receipts: { lost(): number };
};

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
    policy: applied && {
      sha256: createHash('sha256').update(applied.text).digest('hex'),
      appliedAt: applied.appliedAt,
    },
    neighbourhoods: registry.all().length,
    faults: faults.current().length,
    possibleDenials: policies
      .all()
      .flatMap(({ policy, source }) => possibleDenials(policy, source.layer === 'dry-run')),
    lost: { denials: pump.lost(), allowed: pump.lostActivity(), receipts: receipts.lost() },
    storeBytes: { journal: storeBytes(JOURNAL), receipts: storeBytes(RECEIPTS) },
  };
}

async function openOutlets(parts: Parts): Promise<Outlets> {
  const { faults, journal } = parts;
  const release = releaseId();
  const outlets = new (await import('./outlets.js')).Outlets({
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
