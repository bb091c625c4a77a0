import type { Core, Service } from './daemon.js';

export type Telemetry = Service;

export async function startTelemetry(_core: Core): Promise<Telemetry> {
  return {};
}
