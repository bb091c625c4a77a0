/** Wires the daemon's parts together. None of them is needed for a verdict on a file or a listed address. */
import type { Logger } from 'pino';
import { JOURNAL } from '../host/locations.js';
import { Journal } from '../journal/journal.js';
import { LAYERS } from '../kernel/abi.js';
import { EventRing } from '../kernel/events.js';
import { Membership } from '../kernel/membership.js';
import { MountTable } from '../kernel/mount-table.js';
import { Network } from '../kernel/network.js';
import { Origins } from '../kernel/origins.js';
import { loadPrograms } from '../kernel/programs.js';
import { Tables } from '../kernel/tables.js';
import { TaskList } from '../kernel/task-list.js';
import { Leases } from '../names/leases.js';
import { ResolverProcess } from '../names/resolver-process.js';
import { Registry } from '../neighbourhoods/registry.js';
import { Adoption } from './adoption.js';
import { type Broker, startBroker } from './broker.js';
import { type ConfigStore, startConfigStore } from './config-store.js';
import { ContainerNetworks } from './container-networks.js';
import { EventPump } from './event-pump.js';
import { Faults } from './faults.js';
import { HomeWatch } from './home-watch.js';
import { giveLearnedTag } from './learned-tags.js';
import { Learning } from './learning.js';
import { LookupJudge, Lookups } from './lookups.js';
import { MatchTables } from './match-tables.js';
import { Pairing } from './pairing.js';
import { Policies } from './policies.js';
import { type Receipts, startReceipts } from './receipts.js';
import { Recognition } from './recognition.js';
import { Recorder } from './recorder.js';
import { startSettings } from './settings.js';
import { Storage } from './storage.js';
import { Telemetry } from './telemetry.js';

/** Privileged, so that no user can answer in the resolver's place. IANA has assigned none of them. */
const RESOLVER_PORTS = [732, 733, 734, 735, 736, 737, 738, 739];
const NOBODY = 65534;
const TIDY_INTERVAL_MS = 1000;
/** An idle daemon would never collect what compiling a policy left behind. */
const COLLECT_AFTER_MS = 10_000;

/** What every service is started with. */
export interface Core {
  log: Logger;
  faults: Faults;
  membership: Membership;
  mounts: MountTable;
  registry: Registry;
  policies: Policies;
  recognition: Recognition;
  learning: Learning;
  journal: Journal;
  pump: EventPump;
  receipts: Receipts;
  /** Brings the kernel's view of mounts, addresses and the hosts file up to date. */
  observeHost(): void;
  /** Forgets the neighbourhoods that have ended. */
  reap(): void;
  /** Resolves once every event so far has been handed to the journal. */
  catchUp(): Promise<void>;
}

/** A part of the daemon that the core does not depend on. */
export interface Service {
  /** `apply` waits for it. */
  policyChanged?(): Promise<void> | void;
  /** Called every second. */
  tick?(): void;
  stop?(): Promise<void> | void;
}

export interface Daemon extends Core {
  configStore: ConfigStore;
  broker: Broker;
  /** Brings everything that depends on the policy up to date. */
  policyChanged(): Promise<void>;
  /** Leaves the kernel as it is. */
  stop(): Promise<void>;
}

export async function startDaemon(log: Logger): Promise<Daemon> {
  const faults = new Faults(log);
  const opening = Journal.open(JOURNAL, { failed: (error) => faults.report('journal', error) });
  loadPrograms();
  const journal = await opening;

  const membership = new Membership();
  const network = new Network();
  const mounts = new MountTable();
  const updateMounts = (): void => faults.attempt('mounts', () => mounts.update());
  updateMounts();
  const leases = new Leases(network);
  const origins = new Origins();
  const tables = new Tables();
  const registry = new Registry(membership, origins, await journal.lastNeighbourhood());
  const matchTables = new MatchTables(tables, origins);
  const policies = new Policies({ tables, membership, network, registry, leases, matchTables });
  const homeWatch = new HomeWatch(policies, registry, matchTables);
  const adoption = new Adoption({ faults, membership, mounts, origins, policies, registry });
  const tasks = new TaskList();
  const recognition = new Recognition({ faults, policies, registry, tasks });
  const learning = new Learning({
    faults,
    policies,
    tasks,
    learned: (task, verdict) => giveLearnedTag({ journal, policies, recognition }, task, verdict),
  });
  const recorder = new Recorder(journal);
  const judge = new LookupJudge(recorder, policies);
  const lookups = new Lookups({ network, registry, policies, leases, judge });
  const resolver = await ResolverProcess.start(
    { ports: RESOLVER_PORTS, uid: NOBODY },
    {
      // What came before goes first: earlier connections to these addresses were made under earlier names.
      admit: (query, name, searchDomains) => {
        pump.carryBatch();
        return lookups.admit(query, name, searchDomains);
      },
      resolved: (tree, answer) => {
        pump.carryBatch();
        lookups.resolved(tree, answer);
      },
      listening: (port) => network.configure(port),
      failed: (error) => faults.report('resolver', error),
    },
  );
  const containerNetworks = new ContainerNetworks({ faults, network, registry, resolver, tasks });
  adoption.onAdopted = (neighbourhood) => containerNetworks.welcome(neighbourhood);
  mounts.noteRunningContainers(tasks.read());
  const pairing = new Pairing({
    recorder,
    lookups: judge,
    leases,
    resolver,
    failed: (error) => faults.report('look-ups', error),
  });
  const pump = new EventPump({
    ring: new EventRing(),
    mounts,
    registry,
    policies,
    leases,
    pairing,
    journal,
    recorder,
  });
  const drainEvents = (): void => pump.drain();
  const receipts = await startReceipts({
    faults,
    journal,
    mounts,
    policies,
    registry,
    drainEvents,
    catchUpEvents: () => pump.catchUp(),
  });

  // Before any event is read, so that the limits hold from the first write, and those that waited are sent on.
  const storage = new Storage({ faults, journal, receipts });
  const telemetry = new Telemetry({ faults, journal, policies, pump, receipts, registry });
  const settings = await startSettings({ faults, log }, [storage, telemetry]);

  const observeHost = (): void => {
    updateMounts();
    faults.attempt('addresses', () => network.updateHostAddresses());
    faults.attempt('networks', () => containerNetworks.review());
    faults.attempt('hosts file', () => leases.readHostsFile());
  };
  const reap = (): void => {
    adoption.findUnreported();
    const ended = registry.findEnded();
    // Their last events are in the ring, and need their records.
    if (ended.length === 0) return;
    // The daemon's own probe has no record, and its end is no reason to wait for a flood.
    if (ended.some((id) => registry.has(id))) {
      pump.drain();
      receipts.drain();
    }
    for (const id of ended) {
      policies.unbind(id);
      registry.remove(id);
    }
  };
  const tidy = (): void => {
    const lives = (tree: number): boolean => registry.get(tree) !== undefined;
    faults.attempt('neighbourhoods', reap);
    faults.attempt('names', () => {
      leases.tidy(lives);
      pairing.tidy(lives);
    });
  };
  const catchUp = async (): Promise<void> => {
    await pump.catchUp();
    await pairing.settled();
  };

  observeHost();
  // The ring may hold events of both of the last daemon's policies, so neither is replaced before both are read.
  const resumed = (layer: string) => (error: Error) =>
    faults.report(`${layer} policy`, error, { lasting: true });
  for (const layer of LAYERS) await policies.recall(layer).catch(resumed(layer));
  registry.onUnknownId = () => adoption.drain();
  policies.onSwap = () => {
    adoption.findUnreported();
    pump.policySwapped();
  };
  for (const layer of LAYERS) await policies.resume(layer).catch(resumed(layer));
  pump.start();
  receipts.start();
  learning.configure();
  const reviewHomes = (): void => faults.attempt('homes', () => homeWatch.review());
  origins.onFounding(() => {
    adoption.drain();
    reviewHomes();
  });
  mounts.onChange(updateMounts);

  const core: Core = {
    log,
    faults,
    membership,
    mounts,
    registry,
    policies,
    recognition,
    learning,
    journal,
    pump,
    receipts,
    observeHost,
    reap,
    catchUp,
  };
  const [configStore, broker] = await Promise.all([startConfigStore(core), startBroker(core)]);
  // A tick that goes well clears the fault of that name.
  const services: [string, Service][] = Object.entries({
    'config store': configStore,
    broker,
    'settings file': settings,
    storage,
    telemetry,
  });
  const ticker = setInterval(() => {
    observeHost();
    tidy();
    reviewHomes();
    for (const [name, service] of services) faults.attempt(name, () => service.tick?.());
  }, TIDY_INTERVAL_MS);

  const collection = setTimeout(() => globalThis.gc?.(), COLLECT_AFTER_MS).unref();
  const policyChanged = async (): Promise<void> => {
    collection.refresh();
    learning.configure();
    recognition.review();
    await Promise.all(services.map(([, service]) => service.policyChanged?.()));
  };
  const stop = async (): Promise<void> => {
    clearInterval(ticker);
    learning.stop();
    await catchUp();
    tidy();
    await Promise.all(services.map(([, service]) => service.stop?.()));
    await Promise.all([resolver.stop(), receipts.stop(), journal.close()]);
  };
  return { ...core, configStore, broker, policyChanged, stop };
}
