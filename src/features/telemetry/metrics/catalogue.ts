/** Every metric. Dashboards are written against these names, so add to them and change none. */
import type { Sender } from '../sender.js';
import type { EventKind } from './event-counts.js';
import type { Metric, Sample } from './exposition.js';

/** The daemon's state at one moment. */
export interface Readings {
  release: string;
  enforcing: boolean;
  dryRun: boolean;
  policy?: { sha256: string; appliedAt: string };
  neighbourhoods: number;
  faults: number;
  possibleDenials: EventKind[];
  lost: Record<'denials' | 'allowed' | 'receipts', number>;
  storeBytes: Record<'journal' | 'receipts', number>;
}

export interface Figures extends Readings {
  version: string;
  events: Sample[];
  senders: [destination: string, sender: Sender][];
}

function metric(name: string, help: string, samples: Sample[] | number | boolean): Metric {
  return { name, help, samples: Array.isArray(samples) ? samples : [{ value: Number(samples) }] };
}

function by(label: string, values: Record<string, number>): Sample[] {
  return Object.entries(values).map(([name, value]) => ({ labels: { [label]: name }, value }));
}

function senderMetrics(senders: Figures['senders']): Metric[] {
  const each = (read: (sender: Sender) => number, labels = {}): Sample[] =>
    senders.map(([destination, sender]) => ({ labels: { destination, ...labels }, value: read(sender) }));
  return [
    metric(
      'agentguard_sent_events_total',
      'Events that a destination took.',
      each(({ counts }) => counts.sent),
    ),
    metric('agentguard_dropped_events_total', 'Events that will never reach a destination.', [
      ...each(({ counts }) => counts.overflowed, { reason: 'queue_full' }),
      ...each(({ counts }) => counts.refused, { reason: 'refused' }),
    ]),
    metric(
      'agentguard_waiting_events',
      'Events that wait for a destination.',
      each((sender) => sender.waiting()),
    ),
  ];
}

export function metricsOf({ version, release, policy, ...figures }: Figures): Metric[] {
  return [
    metric('agentguard_build_info', "The daemon's version.", [{ labels: { version, release }, value: 1 }]),
    metric('agentguard_enforcing', 'Whether the kernel enforces a policy.', figures.enforcing),
    metric('agentguard_dry_run', 'Whether a dry run is on.', figures.dryRun),
    metric(
      'agentguard_policy_applied_timestamp_seconds',
      'When the policy with this hash was applied.',
      policy ? [{ labels: { sha256: policy.sha256 }, value: Date.parse(policy.appliedAt) / 1000 }] : [],
    ),
    metric('agentguard_neighbourhoods', 'Neighbourhoods that exist now.', figures.neighbourhoods),
    metric('agentguard_faults', 'Faults that "agentguard status" lists.', figures.faults),
    metric('agentguard_events_total', 'Events that reached the daemon.', figures.events),
    metric('agentguard_lost_records_total', 'Records that were not stored.', by('kind', figures.lost)),
    metric('agentguard_store_bytes', "The size of a store's files.", by('store', figures.storeBytes)),
    ...senderMetrics(figures.senders),
    metric('process_resident_memory_bytes', "The daemon's resident memory.", process.memoryUsage.rss()),
    metric('process_start_time_seconds', 'When the daemon started.', performance.timeOrigin / 1000),
  ];
}
