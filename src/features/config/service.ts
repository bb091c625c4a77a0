/** Wires the configuration store to the kernel, the neighbourhoods and the policy. */
import { type Bytes, fromBytes, toBytes } from '../../base/bytes.js';
import type { Link } from '../../compile/links.js';
import type { Needs } from '../../core/core.js';
import type { Actor, Denial } from '../../core/events/recorder.js';
import type { Neighbourhood } from '../../core/neighbourhoods/neighbourhood.js';
import type { Service } from '../../core/service.js';
import { Signal } from '../../core/signal.js';
import { hideFromAccess } from '../../kernel/programs.js';
import { dependencyTrees } from '../../policy/built-in.js';
import { catalogue, isTrustRule, layerFiles, secretFiles } from '../../policy/catalogue.js';
import { covers } from '../../policy/evaluate.js';
import { passwdPeople } from '../../sys/homes.js';
import { STATE_DIRECTORY } from '../../sys/locations.js';
import type { Writers } from './entry.js';
import { ExaminerPool } from './examiner/pool.js';
import { meetsHiddenSecret } from './hidden-secrets.js';
import { Keeper } from './keeper.js';
import { ConfigFiles } from './kernel-files.js';
import { MovedDirectories } from './moved-directories.js';
import { NoticePump } from './notices.js';
import { Places } from './places.js';
import { Prefetch } from './prefetch.js';
import { ConfigDatabase } from './review/records.js';
import { isGuarded, usesConfigStore } from './rules.js';
import { TrustFile } from './trust-file.js';
import type { WatchedFile } from './watched-file.js';

const RECORDS = `${STATE_DIRECTORY}/config.db`;
const TRUST = `${STATE_DIRECTORY}/config-trust.json`;
const MOVED_DIRECTORIES = `${STATE_DIRECTORY}/moved-directories`;

type Parts = Needs<'adoption' | 'faults' | 'hostWatch' | 'mounts' | 'policies' | 'recorder' | 'registry'>;

function openRecords({ faults }: Parts): ConfigDatabase {
  try {
    return new ConfigDatabase(RECORDS);
  } catch (error) {
    const message = `${RECORDS} cannot be used, so history is lost at a restart: ${(error as Error).message}. Move it aside and restart the daemon`;
    faults.report('config history', new Error(message), { lasting: true });
    return new ConfigDatabase(':memory:');
  }
}

function dependencyTest(homes: () => Bytes[]): (path: Bytes) => boolean {
  const trees = dependencyTrees();
  return (path) => {
    const places = { homes: homes(), ownHome: homes().findLast((home) => path.startsWith(`${home}/`)) };
    return covers(trees, { kind: 'path', paths: [path] }, places, 'permits');
  };
}

function reportHeld(keeper: Keeper): void {
  const paths = keeper.held().map(({ path }) => fromBytes(path));
  if (paths.length === 0) return;
  const more = paths.length > 1 ? ` and ${paths.length - 1} more` : '';
  throw new Error(
    `what an agent wrote in ${paths[0]}${more} waits for review; "agentguard config trust" shows it, and "agentguard config history" says why`,
  );
}

export class ConfigStore implements Service {
  readonly keeper: Keeper;
  readonly records: ConfigDatabase;
  readonly trust = new TrustFile(TRUST);
  readonly examiners: ExaminerPool;
  /** Emitted when a layer's file has come to rest: with its digest unless it is missing, and its writers. */
  readonly layerSettled: Signal<[{ path: Bytes; owner: number; contents?: string; writers: Writers }]>;
  private readonly kernel = new ConfigFiles();
  private readonly movedDirectories = new MovedDirectories(MOVED_DIRECTORIES);
  private readonly places: Places;
  private readonly notices: NoticePump;
  private readonly prefetch: Prefetch;
  private homesWithoutPolicy = passwdPeople().map(({ home }) => home);
  /** Undefined until the first tick, since an earlier daemon may have left the hook attached. */
  private hidesSecrets: boolean | undefined;
  private readonly failed = (error: Error): void => this.parts.faults.report('config files', error);

  constructor(private readonly parts: Parts) {
    this.layerSettled = new Signal(parts.faults);
    const homes = (): Bytes[] => this.homes();
    this.places = new Places([...catalogue(), ...secretFiles(), ...layerFiles()], homes, () => this.links());
    this.examiners = new ExaminerPool(this.kernel, (uid, error) =>
      parts.faults.report(`config of user ${uid}`, error),
    );
    this.records = openRecords(parts);
    const { places, examiners, kernel, records, trust, failed } = this;
    const [isIgnored, catchUp] = [dependencyTest(homes), () => this.catchUp()];
    const sawSecret = (file: WatchedFile): void => this.hideSecrets([file]);
    this.keeper = new Keeper({
      places,
      examiners,
      kernel,
      records,
      trust,
      isIgnored,
      catchUp,
      sawSecret,
      settled: (file, writers) => this.settled(file, writers),
      failed,
    });
    this.notices = new NoticePump(parts, kernel, this.keeper);
    this.prefetch = new Prefetch(this.keeper, examiners, failed);
  }

  async start(): Promise<void> {
    const { faults, hostWatch, policies, recorder, registry } = this.parts;
    if (policies.all().length === 0) await this.findHomes();
    if (this.trust.fault) faults.report('config trust', this.trust.fault, { lasting: true });
    faults.attempt('config files', () => this.kernel.keepOnly(this.keeper.recall()));
    faults.attempt('moved directories', () => this.movedDirectories.recall());
    this.kernel.watchFor(this.places.marks());
    this.notices.start();
    for (const file of this.keeper.all()) if (!file.isBusy) void file.refresh();
    // Deferred, since the neighbourhood may have been discovered while a notice was being handled.
    registry.created.on('config prefetch', (each) =>
      queueMicrotask(() => this.prepare(each).catch(this.failed)),
    );
    recorder.refused.on('refused config', (actor, denial) => this.noteRefusal(actor, denial));
    hostWatch.mountsChanged.on('config sweep', () => this.sweepHomes());
    this.policyChanged();
  }

  /** Processes every notice that the kernel has sent so far. */
  catchUp(): void {
    this.notices.drain();
  }

  /** `run` waits for this, so that its command meets no config file that the daemon has not read. */
  async prepare(neighbourhood: Neighbourhood): Promise<void> {
    if (!this.isInUse()) return;
    this.catchUp();
    await this.prefetch.prepare(neighbourhood, this.links());
    this.hideSecrets();
  }

  /** Reads a layer's file with this user's rights, after `layerSettled` has told of its changes. */
  async readLayer(path: Bytes, uid: number, options: { follow: boolean; maxBytes: number }) {
    this.catchUp();
    await this.keeper.refresh([path], uid, { asked: true });
    return (await this.examiners.ask(uid, 'text', { path, ...options }, { urgent: true })).answer;
  }

  policyChanged(): void {
    for (const neighbourhood of this.parts.registry.all()) this.prepare(neighbourhood).catch(this.failed);
    this.parts.faults.attempt('config sweep', () => this.sweepHomes());
  }

  tick(): void {
    const { faults, policies, registry } = this.parts;
    this.keeper.tick();
    this.notices.tick();
    const didHide = this.hidesSecrets !== false;
    this.hidesSecrets = false;
    this.hideSecrets();
    if (didHide && !this.hidesSecrets) hideFromAccess(false);
    faults.attempt('held config', () => this.isInUse() && reportHeld(this.keeper));
    faults.attempt('moved directories', () => this.movedDirectories.store());
    const applied = policies.get('applied');
    this.examiners.keepOnly(
      new Set(registry.all().flatMap((each) => (applied && isGuarded(applied, each) ? each.uid : []))),
    );
  }

  stop(): void {
    this.keeper.stop();
    this.examiners.stop();
  }

  /** A file that an agent could not load becomes a request for trust. */
  private noteRefusal({ lineage }: Actor, { rule, target }: Denial): void {
    if (!rule || !isTrustRule(rule)) return;
    this.catchUp();
    const file = this.keeper.get(toBytes(target));
    if (file) file.deniedTo = lineage.at(-1)?.id ?? 0;
  }

  private settled({ path, uid, role, look }: WatchedFile, writers: Writers): void {
    if (role.chief.place.file.format === 'layer')
      this.layerSettled.emit({ path, owner: uid, contents: look?.contents, writers });
  }

  private hideSecrets(files = this.keeper.all()): void {
    if (this.hidesSecrets) return;
    const { faults, policies, registry } = this.parts;
    const agents = registry.all().filter((each) => policies.limits(each));
    if (agents.length === 0 || !meetsHiddenSecret(agents, files)) return;
    this.hidesSecrets = true;
    faults.attempt('hiding secrets', () => hideFromAccess(true));
  }

  private isInUse(): boolean {
    const { policies } = this.parts;
    return [...policies.all(), ...policies.layers.all()].some(usesConfigStore);
  }

  private homes(): Bytes[] {
    return this.parts.policies.all()[0]?.source.host.homes ?? this.homesWithoutPolicy;
  }

  /** Resolving a home's name can hang on its mount, so an examiner does it. */
  private async findHomes(): Promise<void> {
    await this.examiners.ask(0, 'homes', {}).then(({ answer }) => {
      this.homesWithoutPolicy = answer;
    }, this.failed);
  }

  private links(): Link[] {
    return this.parts.policies.all().flatMap(({ source }) => source.host.links);
  }

  private sweepHomes(): void {
    if (this.isInUse()) this.prefetch.sweepHomes(this.parts.policies.all()[0]?.source.accounts ?? []);
  }
}
