/** The broker: agents use secrets and privileged actions without holding them. */
import { SecretStore } from '../broker/secret-store.js';
import { Actions } from './actions.js';
import type { Core, Service } from './daemon.js';
import { Leasing } from './leasing.js';

export interface Broker extends Service {
  leasing: Leasing;
  actions: Actions;
}

export async function startBroker(core: Core): Promise<Broker> {
  const store = new SecretStore();
  const leasing = new Leasing(core, store);
  const actions = new Actions(core, store);
  core.faults.attempt('actions', () => actions.killLeftovers());
  await leasing.refresh();
  return {
    leasing,
    actions,
    policyChanged: () => leasing.refresh(),
    tick: () => leasing.tick(),
    stop() {
      core.faults.attempt('actions', () => actions.killLeftovers());
      return leasing.stop();
    },
  };
}
