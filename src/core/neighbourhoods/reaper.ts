/** Forgets the neighbourhoods that have ended, and the names that they resolved. */
import type { AddressLeases } from '../addresses/address-leases.js';
import type { Pairing } from '../events/pairing.js';
import type { EventPump } from '../events/pump.js';
import type { Faults } from '../faults.js';
import type { Policies } from '../generations/policies.js';
import type { Service } from '../service.js';
import { Signal } from '../signal.js';
import type { Adoption } from './adoption.js';
import type { Registry } from './registry.js';

interface Parts {
  adoption: Adoption;
  faults: Faults;
  leases: AddressLeases;
  pairing: Pairing;
  policies: Policies;
  pump: EventPump;
  registry: Registry;
}

export class Reaper implements Service {
  /** Emitted before ended neighbourhoods are forgotten, so that listeners can read their last events. */
  readonly ending: Signal;

  constructor(private readonly parts: Parts) {
    this.ending = new Signal(parts.faults);
    this.ending.on('last events', () => parts.pump.drain());
  }

  reap(): void {
    const { adoption, policies, registry } = this.parts;
    adoption.findUnreported();
    const ended = registry.findEnded();
    // The daemon's own probe is not in the registry, and its end is no reason to drain the rings.
    if (ended.some((id) => registry.has(id))) this.ending.emit();
    for (const id of ended) {
      policies.unbind(id);
      registry.remove(id);
    }
  }

  tick(): void {
    const { adoption, faults, leases, pairing } = this.parts;
    const lives = (tree: number): boolean => adoption.find(tree) !== undefined;
    faults.attempt('neighbourhoods', () => this.reap());
    leases.tidy(lives);
    pairing.tidy(lives);
  }

  async stop(): Promise<void> {
    await this.parts.pump.settle();
    this.tick();
  }
}
