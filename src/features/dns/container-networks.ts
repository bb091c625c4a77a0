/** Serves DNS in each network namespace that a neighbourhood began in, while such a neighbourhood lives. */
import { closeSync, fstatSync, openSync, statSync } from 'node:fs';
import { attempt } from '../../base/attempt.js';
import type { Faults } from '../../core/faults.js';
import type { Neighbourhood } from '../../core/neighbourhoods/neighbourhood.js';
import type { Registry } from '../../core/neighbourhoods/registry.js';
import type { Network } from '../../kernel/network.js';
import type { TaskList } from '../../kernel/task-list.js';
import { NamespaceListener } from './namespace-listener.js';
import type { ResolverProcess } from './resolver-process.js';

const MAX_NETWORKS_PER_USER = 256;

interface Parts {
  faults: Faults;
  network: Network;
  registry: Registry;
  resolver: ResolverProcess;
  tasks: TaskList;
}

export class ContainerNetworks {
  private readonly hostNetwork = statSync('/proc/self/ns/net').ino;
  private readonly served = new Map<number, { listener: NamespaceListener; uid: number }>();
  /** For each neighbourhood, the inode number of the network namespace that it began in. */
  private readonly beganIn = new Map<number, number>();

  constructor(private readonly parts: Parts) {}

  /** Serves DNS in the process's network namespace. Does nothing if the process is gone. */
  welcome({ id, uid, pid }: Pick<Neighbourhood, 'id' | 'uid' | 'pid'>): void {
    const namespace = attempt(() => openSync(`/proc/${pid}/ns/net`, 'r'));
    if (namespace === undefined) return;
    try {
      const network = fstatSync(namespace).ino;
      this.beganIn.set(id, network);
      if (network !== this.hostNetwork && !this.served.has(network)) this.serve(namespace, network, uid);
    } catch (error) {
      const message = `look-ups are refused in the network of process ${pid}: ${(error as Error).message}`;
      this.parts.faults.report('containers', new Error(message));
    } finally {
      closeSync(namespace);
    }
  }

  /** Closes unneeded listeners, and serves neighbourhoods that welcome() missed, as after a restart. */
  review(): void {
    const { registry, resolver, tasks } = this.parts;
    for (const [id, network] of this.beganIn) {
      const port = this.served.get(network)?.listener.port ?? resolver.port;
      if (!registry.has(id) || port !== resolver.port) this.beganIn.delete(id);
    }
    const needed = new Set(this.beganIn.values());
    for (const [network, { listener }] of this.served)
      if (!needed.has(network) && this.served.delete(network)) listener.close();
    this.publish();

    const strangers = registry.all().filter(({ id }) => !this.beganIn.has(id) && registry.tasksIn(id) > 0);
    const running = strangers.length > 0 ? tasks.read() : [];
    for (const { id, uid, pid } of strangers) {
      const members = running.filter(({ neighbourhood }) => neighbourhood === id);
      const member = members.find((task) => task.pid === pid) ?? members[0];
      if (member) this.welcome({ id, uid, pid: member.pid });
    }
  }

  private serve(namespace: number, network: number, uid: number): void {
    const { resolver } = this.parts;
    if ([...this.served.values()].filter((each) => each.uid === uid).length >= MAX_NETWORKS_PER_USER)
      throw new Error(`a user may have them served in at most ${MAX_NETWORKS_PER_USER} networks`);
    this.served.set(network, {
      listener: new NamespaceListener(namespace, network, resolver.port, resolver.relayFor(uid)),
      uid,
    });
    this.publish();
  }

  private publish(): void {
    this.parts.network.setServed([...this.served.keys()]);
  }
}
