import type { Core, Service } from './daemon.js';

export type Broker = Service;

export async function startBroker(_core: Core): Promise<Broker> {
  return {};
}
