/** The broker: agents use secrets and privileged actions without holding them. */
import type { Needs } from '../../core/core.js';
import type { Service } from '../../core/service.js';
import { Actions } from './actions.js';
import type { Approver } from './gateway-answers.js';
import { Leasing } from './leasing.js';
import { SecretStore } from './secret-store.js';

type Parts = Needs<
  | 'accounts'
  | 'adoption'
  | 'faults'
  | 'halts'
  | 'journal'
  | 'lookups'
  | 'policies'
  | 'reaper'
  | 'registry'
  | 'tasks'
>;

export class Broker implements Service {
  readonly leasing: Leasing;
  readonly actions: Actions;
  readonly store = new SecretStore();

  constructor(
    private readonly parts: Parts,
    approver: Approver,
  ) {
    this.leasing = new Leasing(parts, this.store, approver);
    this.actions = new Actions(parts, this.store);
    parts.reaper.stopped.on('ending leases', () => this.tick());
  }

  start(): Promise<void> {
    this.parts.faults.attempt('actions', () => this.actions.killLeftovers());
    return this.leasing.refresh();
  }

  policyChanged(): Promise<void> {
    return this.leasing.refresh();
  }

  tick(): void {
    this.leasing.tick();
  }

  stop(): Promise<void> {
    this.parts.faults.attempt('actions', () => this.actions.killLeftovers());
    return this.leasing.stop();
  }
}
