/** Wires the configuration store to the kernel, the neighbourhoods and the policy. */
import type { Examiners } from '../config-store/examiner/examiners.js';
import { ExaminerPool } from '../config-store/examiner/pool.js';
import { Keeper } from '../config-store/keeper.js';
import { Places } from '../config-store/places.js';
import { Records } from '../config-store/records.js';
import { TrustFile } from '../config-store/trust-file.js';
import { findHomes } from '../host/homes.js';
import { STATE_DIRECTORY } from '../host/locations.js';
import { ConfigFiles } from '../kernel/config-files.js';
import type { Neighbourhood } from '../neighbourhoods/neighbourhood.js';
import { builtInLists } from '../policy/built-in.js';
import { AGENT_CONFIG, catalogue } from '../policy/catalogue.js';
import { covers } from '../policy/evaluate.js';
import type { Bytes } from '../policy/model.js';
import { NoticePump } from './config-notices.js';
import { isGuarded, usesConfigStore } from './config-rules.js';
import { Scouting } from './config-scouting.js';
import type { Core, Service } from './daemon.js';

const RECORDS = `${STATE_DIRECTORY}/config.db`;
const TRUST = `${STATE_DIRECTORY}/config-trust.json`;

export interface ConfigStore extends Service {
  keeper: Keeper;
  records: Records;
  trust: TrustFile;
  examiners: Examiners;
  /** Hands on every notice that the kernel has sent so far. */
  catchUp(): void;
  /** `run` waits for this, so that its command meets no file that has had no look. */
  prepare(neighbourhood: Neighbourhood): Promise<void>;
}

function openRecords({ faults }: Core): Records {
  try {
    return new Records(RECORDS);
  } catch (error) {
    const message = `${RECORDS} cannot be used, so history is lost at a restart: ${(error as Error).message}. Move it aside and restart the daemon`;
    faults.report('config history', new Error(message), { lasting: true });
    return new Records(':memory:');
  }
}

function liesInDependencies(path: Bytes, homes: Bytes[]): boolean {
  const places = { homes, ownHome: homes.findLast((home) => path.startsWith(`${home}/`)) };
  return (
    builtInLists()
      .get(AGENT_CONFIG)
      ?.except.some((each) => covers(each, { kind: 'path', paths: [path] }, places, 'permits')) ?? false
  );
}

export async function startConfigStore(core: Core): Promise<ConfigStore> {
  const { faults, policies, registry } = core;
  const failed = (error: Error): void => faults.report('config files', error);
  const homesAtStart = findHomes();
  const homes = (): Bytes[] => policies.all()[0]?.source.host.homes ?? homesAtStart;
  const isInUse = (): boolean => policies.all().some(usesConfigStore);

  const kernel = new ConfigFiles();
  const places = new Places(catalogue(), homes);
  const examiners = new ExaminerPool(kernel);
  const records = openRecords(core);
  const trust = new TrustFile(TRUST);
  if (trust.fault) faults.report('config trust', trust.fault, { lasting: true });
  const catchUp = (): void => notices.drain();
  const isIgnored = (path: Bytes): boolean => liesInDependencies(path, homes());
  const keeper = new Keeper({ places, examiners, kernel, records, trust, isIgnored, catchUp, failed });
  const notices: NoticePump = new NoticePump(core, kernel, keeper);
  const scouting = new Scouting(keeper, failed);

  const prepare = async (neighbourhood: Neighbourhood): Promise<void> => {
    if (!isInUse()) return;
    catchUp();
    await scouting.prepare(
      neighbourhood,
      policies.all().flatMap(({ source }) => source.host.links),
    );
  };
  const sweep = (): void => faults.attempt('config sweep', () => isInUse() && scouting.sweepHomes());
  const policyChanged = (): void => {
    for (const neighbourhood of registry.all()) prepare(neighbourhood).catch(failed);
    sweep();
  };
  const tick = (): void => {
    const applied = policies.get('applied');
    examiners.keepOnly(
      new Set(registry.all().flatMap((each) => (applied && isGuarded(applied, each) ? each.uid : []))),
    );
  };
  const stop = (): void => {
    keeper.stop();
    examiners.stop();
  };

  faults.attempt('config files', () => kernel.keepOnly(keeper.recall()));
  kernel.watchFor(places.marks());
  notices.start();
  for (const file of keeper.all()) if (!file.isBusy) void file.refresh();
  // Not at once: a notice that is being carried may have led to this founding.
  registry.onFounded = (neighbourhood) => queueMicrotask(() => prepare(neighbourhood).catch(failed));
  core.mounts.onChange(sweep);
  policyChanged();
  return { keeper, records, trust, examiners, catchUp, prepare, policyChanged, tick, stop };
}
