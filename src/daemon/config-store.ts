import type { Core, Service } from './daemon.js';

export type ConfigStore = Service;

export async function startConfigStore(_core: Core): Promise<ConfigStore> {
  return {};
}
