/** Builds the parts that features share. No verdict on a file or a listed address needs them. */

import type { Logger } from 'pino';
import { EventRing } from '../kernel/events.js';
import { UseRing } from '../kernel/file-uses.js';
import { Halts } from '../kernel/halts.js';
import { LayerMaps } from '../kernel/layer-maps.js';
import { Membership } from '../kernel/membership.js';
import { MountTable } from '../kernel/mount-table.js';
import { Network } from '../kernel/network.js';
import { Origins } from '../kernel/origins.js';
import { loadPrograms } from '../kernel/programs.js';
import { Scopes } from '../kernel/scopes.js';
import { Tables } from '../kernel/tables.js';
import { TaskList } from '../kernel/task-list.js';
import { JOURNAL } from '../sys/locations.js';
import { AddressLeases } from './addresses/address-leases.js';
import { Administration } from './administration.js';
import { FileUses } from './events/file-uses.js';
import { LookupJudge } from './events/lookup-judge.js';
import { Pairing } from './events/pairing.js';
import { EventPump } from './events/pump.js';
import { Recorder } from './events/recorder.js';
import { Faults } from './faults.js';
import { PolicyLoader } from './generations/loader.js';
import { MatchTables } from './generations/match-tables.js';
import { Policies } from './generations/policies.js';
import { HostWatch } from './host-watch.js';
import { Journal } from './journal/journal.js';
import { Adoption } from './neighbourhoods/adoption.js';
import { Reaper } from './neighbourhoods/reaper.js';
import { Recognition } from './neighbourhoods/recognition.js';
import { Registry } from './neighbourhoods/registry.js';
import { Starts } from './neighbourhoods/starts.js';
import { Services } from './service.js';
import { Accounts } from './survey/accounts.js';
import { HardLinkWatch } from './survey/hard-link-watch.js';
import { SurveyHelpers } from './survey/helper/client.js';
import { HomeWatch } from './survey/home-watch.js';
import { Surveyor } from './survey/surveyor.js';

type Core = Awaited<ReturnType<typeof buildCore>>;

/** The parts of the core that a service or a table of requests names. */
export type Needs<Names extends keyof Core> = Pick<Core, Names>;

export async function buildCore(log: Logger) {
  const faults = new Faults(log);
  const opening = Journal.open(JOURNAL, { failed: (error) => faults.report('journal', error) });
  loadPrograms();
  const journal = await opening;

  const scopes = new Scopes();
  const tasks = new TaskList();
  const kernel = {
    scopes,
    tasks,
    halts: new Halts(tasks),
    layerMaps: new LayerMaps(scopes),
    membership: new Membership(),
    mounts: new MountTable(),
    network: new Network(scopes),
    origins: new Origins(),
    ring: new EventRing(),
    tables: new Tables(),
    useRing: new UseRing(),
  };
  const registry = new Registry({ ...kernel, faults }, await journal.lastNeighbourhood());
  const helpers = new SurveyHelpers(faults);
  const forSurveys = {
    log,
    faults,
    journal,
    registry,
    helpers,
    accounts: new Accounts({ helpers, registry }),
  };
  const forPolicies = {
    ...kernel,
    ...forSurveys,
    administration: new Administration(forSurveys),
    leases: new AddressLeases(kernel.network),
    matchTables: new MatchTables(kernel.tables, kernel.origins),
    recorder: new Recorder(forSurveys),
    services: new Services(faults),
    surveyor: new Surveyor(forSurveys),
  };
  const forLoader = { ...forPolicies, policies: new Policies(forPolicies) };
  const forHardLinks = { ...forLoader, loader: new PolicyLoader(forLoader) };
  const forHomes = { ...forHardLinks, hardLinks: new HardLinkWatch(forHardLinks) };
  const forStarts = { ...forHomes, homeWatch: new HomeWatch(forHomes) };
  const forAdoption = { ...forStarts, starts: new Starts(forStarts) };
  const forEvents = {
    ...forAdoption,
    adoption: new Adoption(forAdoption),
    lookups: new LookupJudge(forAdoption),
  };
  const forPump = { ...forEvents, fileUses: new FileUses(forEvents), pairing: new Pairing(forEvents) };
  const parts = { ...forPump, pump: new EventPump(forPump) };
  return {
    ...parts,
    hostWatch: new HostWatch(parts),
    reaper: new Reaper(parts),
    recognition: new Recognition(parts),
  };
}
