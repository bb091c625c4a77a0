/** A batch as an ExportLogsServiceRequest in the shape of OTLP's JSON: https://opentelemetry.io/docs/specs/otlp/ */
import type { JournalEvent } from '../../../core/journal/event.js';
import { eventLine } from '../event-line.js';
import type { Batch } from '../sender.js';

export interface Source {
  hostname: string;
  version: string;
}

type Value = string | number | boolean | string[];

const INFO = { severityNumber: 9, severityText: 'INFO' };
const WARN = { severityNumber: 13, severityText: 'WARN' };
const SEVERITIES: Record<JournalEvent['verdict'], { severityNumber: number; severityText: string }> = {
  denied: WARN,
  'would-deny': { severityNumber: 10, severityText: 'INFO2' },
  allowed: INFO,
  asked: INFO,
  approved: INFO,
  refused: INFO,
  revoked: INFO,
  admin: INFO,
  lost: WARN,
};

function anyValue(value: Value): object {
  if (Array.isArray(value)) return { arrayValue: { values: value.map(anyValue) } };
  if (typeof value === 'boolean') return { boolValue: value };
  if (typeof value === 'number') return { intValue: String(value) };
  // Replace lone surrogates, which are invalid in protobuf and would get the whole batch refused.
  return { stringValue: Buffer.from(value).toString() };
}

function attributes(values: Record<string, Value>): object[] {
  return Object.entries(values).map(([key, value]) => ({ key, value: anyValue(value) }));
}

function logRecord(event: JournalEvent, uid: string): object {
  const [namespace, pod] = event.pod?.split('/') ?? [];
  return {
    timeUnixNano: `${Date.parse(event.time)}000000`,
    ...SEVERITIES[event.verdict],
    body: anyValue(eventLine(event)),
    attributes: attributes({
      'log.record.uid': uid,
      'agentguard.verdict': event.verdict,
      'agentguard.action': event.action,
      'agentguard.target': event.target,
      'agentguard.rule': event.rule,
      'agentguard.dry_run': event.dryRun,
      'agentguard.count': event.count,
      'agentguard.neighbourhood': event.neighbourhood,
      'agentguard.tags': event.tags,
      'process.pid': event.pid,
      'process.executable.path': event.exe,
      'user.id': String(event.uid),
      ...(namespace && pod ? { 'k8s.namespace.name': namespace, 'k8s.pod.name': pod } : {}),
    }),
  };
}

export function logsRequest({ id, events }: Batch, { hostname, version }: Source): object {
  const resource = {
    attributes: attributes({
      'service.name': 'agentguard',
      'service.version': version,
      'host.name': hostname,
    }),
  };
  const logRecords = events.map((event, index) => logRecord(event, `${id}-${index}`));
  return {
    resourceLogs: [{ resource, scopeLogs: [{ scope: { name: 'agentguard', version }, logRecords }] }],
  };
}
