/** Wires receipts into the daemon. */
import type { Journal } from '../journal/journal.js';
import type { MountTable } from '../kernel/mount-table.js';
import type { Registry } from '../neighbourhoods/registry.js';
import type { Faults } from './faults.js';
import type { Policies } from './policies.js';

export interface ReceiptParts {
  faults: Faults;
  journal: Journal;
  mounts: MountTable;
  policies: Policies;
  registry: Registry;
  /** Hands every kernel event so far to the journal. */
  drainEvents(): void;
}

export interface Receipts {
  /** Called once the policies are known again, since it drains the events. */
  start(): void;
  /** Called before ended neighbourhoods are forgotten. */
  drain(): void;
  lost(): number;
  stop(): Promise<void>;
}

export async function startReceipts(_parts: ReceiptParts): Promise<Receipts> {
  return { start() {}, drain() {}, lost: () => 0, async stop() {} };
}
