/** Keeps the kernel's view of the host's mounts, addresses and hosts file up to date. */
import type { MountTable } from '../kernel/mount-table.js';
import type { Network } from '../kernel/network.js';
import type { TaskList } from '../kernel/task-list.js';
import type { AddressLeases } from './addresses/address-leases.js';
import type { Faults } from './faults.js';
import type { Service } from './service.js';
import { Signal } from './signal.js';

interface Parts {
  faults: Faults;
  leases: AddressLeases;
  mounts: MountTable;
  network: Network;
  tasks: TaskList;
}

export class HostWatch implements Service {
  readonly observed: Signal;
  readonly mountsChanged: Signal;

  constructor(private readonly parts: Parts) {
    this.observed = new Signal(parts.faults);
    this.mountsChanged = new Signal(parts.faults);
    this.mountsChanged.on('mounts', () => parts.mounts.update());
  }

  start(): void {
    const { mounts, tasks } = this.parts;
    this.observe();
    mounts.onChange(() => this.mountsChanged.emit());
    mounts.noteRunningContainers(tasks.read());
  }

  tick(): void {
    this.observe();
  }

  observe(): void {
    const { faults, leases, mounts, network } = this.parts;
    faults.attempt('mounts', () => mounts.update());
    faults.attempt('addresses', () => network.updateHostAddresses());
    faults.attempt('hosts file', () => leases.readHostsFile());
    this.observed.emit();
  }
}
