/** Finds the layers of each neighbourhood, and keeps those that it has seen in the kernel. */
import { setTimeout } from 'node:timers/promises';
import type { Bytes } from '../../base/bytes.js';
import { RateLimit } from '../../base/rate-limit.js';
import type { Needs } from '../../core/core.js';
import type { Neighbourhood } from '../../core/neighbourhoods/neighbourhood.js';
import type { Service } from '../../core/service.js';
import { Signal } from '../../core/signal.js';
import { userOwner } from '../../core/survey/helper/client.js';
import { CHANGES_PER_USER } from '../../core/survey/surveyor.js';
import { placeAct } from '../../policy/exact-act.js';
import { type Layer, layerKey, layersAt } from '../../policy/layers.js';
import type { ExactAct } from '../../policy/model.js';
import { STATE_DIRECTORY } from '../../sys/locations.js';
import { FollowedLayer, type FollowerParts, type LayerFiles } from './followed-layer.js';
import { isWaiting, type LayerRecord, newRecord } from './record.js';
import { LayerStore } from './store.js';

const MAX_LAYERS_PER_USER = 128;
/** A record's time of use is stored no more often than this. */
const USE_MS = 3600_000;
/** Neither a start of the daemon nor `apply` waits longer for any user's layers. */
const PATIENCE_MS = 10_000;

type Parts = Needs<'accounts' | 'faults' | 'helpers' | 'loader' | 'policies' | 'recognition' | 'registry'>;
type Place = Pick<Neighbourhood, 'uid' | 'places'>;

interface Settled {
  path: Bytes;
  owner: number;
  contents?: string;
  writers: ({ uid: number; neighbourhood?: number } | null)[];
}

export class Layers implements Service {
  /** Emitted with the standing approvals that a layer now has. */
  readonly approvalsChanged: Signal<[Layer, ExactAct[]]>;
  private readonly followed = new Map<string, FollowedLayer>();
  private readonly preparing = new WeakMap<Neighbourhood, Promise<void>>();
  private readonly shared: FollowerParts;

  constructor(
    private readonly parts: Parts,
    private readonly files: LayerFiles & {
      layerSettled: { on(subject: string, listener: (settled: Settled) => void): void };
    },
  ) {
    this.approvalsChanged = new Signal(parts.faults);
    const store = new LayerStore(`${STATE_DIRECTORY}/layers`);
    const changes = new RateLimit<number>(CHANGES_PER_USER);
    this.shared = { ...parts, files, store, changes, changed: (layer) => this.changed(layer) };
  }

  /** Layers with running agents come first, since the kernel's events name them. The rest can wait. */
  async start(): Promise<void> {
    const { faults, policies, registry } = this.parts;
    const stored = this.shared.store.readAll();
    for (const fault of stored.faults) faults.report('layers', fault, { lasting: true });
    for (const record of stored.records) this.follow(record);
    for (const layer of policies.layers.layers())
      if (!this.followed.has(layerKey(layer))) policies.layers.remove(layer);
    this.files.layerSettled.on('layers', (settled) => this.settled(settled));
    registry.created.on('layers', (each) => queueMicrotask(() => void this.prepare(each)));

    const running = registry.all();
    const inUse = new Set(running.flatMap((each) => this.at(each)));
    const loading = Promise.all([...inUse].map((each) => each.refresh({ reads: false })));
    await Promise.race([loading, setTimeout(PATIENCE_MS, undefined, { ref: false })]);
    for (const each of running) policies.layers.bind(each);
    for (const each of this.all()) if (!inUse.has(each)) void each.refresh({ reads: false });
  }

  /** A new policy may have other tags, or have stopped enforcing. */
  async policyChanged(): Promise<void> {
    const { registry } = this.parts;
    const running = registry.all();
    for (const each of running) this.preparing.delete(each);
    await Promise.race([
      Promise.all(running.map((each) => this.prepare(each))),
      setTimeout(PATIENCE_MS, undefined, { ref: false }),
    ]);
    for (const each of this.all()) void each.refresh({ reads: false });
  }

  tick(): void {
    for (const [key, each] of this.followed)
      if (each.isVacant && !each.record.seen && each.isIdle) this.followed.delete(key);
  }

  all(): FollowedLayer[] {
    return [...this.followed.values()];
  }

  /** The layers that are known for agents in these places. */
  at({ uid, places }: Place): FollowedLayer[] {
    return layersAt(uid, places).flatMap((layer) => this.followed.get(layerKey(layer)) ?? []);
  }

  /** `run` waits for this, so that its command has both layers from its first instruction. Never rejects. */
  prepare(neighbourhood: Neighbourhood): Promise<void> {
    const { faults, policies, registry } = this.parts;
    const work = async (): Promise<void> => {
      const mayEvict = policies.isUsersOwnStart(neighbourhood.lineage.slice(0, -1));
      await this.read(neighbourhood, { mayEvict });
      const current = registry.get(neighbourhood.id);
      if (current) faults.attempt('binding layers', () => policies.layers.bind(current));
    };
    if (neighbourhood.provisional) return Promise.resolve();
    if (!this.preparing.has(neighbourhood)) this.preparing.set(neighbourhood, work());
    return this.preparing.get(neighbourhood) as Promise<void>;
  }

  /** Brings the layers for these places up to date with their files. Never rejects. */
  async read({ uid, places }: Place, { mayEvict = true } = {}): Promise<void> {
    const { helpers, policies } = this.parts;
    if (!policies.get('applied')) return;
    const layers = layersAt(uid, places);
    const paths = layers.map(({ file }) => file);
    const existing = await helpers
      .ask(userOwner(uid), 'existing', paths, { urgent: true })
      .catch((): Bytes[] => []);
    const present = layers.flatMap((layer) => {
      const known = this.followed.get(layerKey(layer));
      return (
        known ?? (existing.includes(layer.file) ? (this.add(layer, places.ownHome, mayEvict) ?? []) : [])
      );
    });
    for (const { record } of present) if (Date.now() - record.used > USE_MS) record.used = Date.now();
    await Promise.all(present.map((each) => each.refresh()));
    await this.matchHarnesses();
  }

  private follow(record: LayerRecord): FollowedLayer {
    const layer = new FollowedLayer(record, this.shared);
    this.followed.set(layerKey(record), layer);
    return layer;
  }

  /** Only a person's start makes room, or an agent could push out the rules last seen in another project. */
  private add(layer: Layer, home: Bytes | undefined, mayEvict: boolean): FollowedLayer | undefined {
    const { faults, policies, registry } = this.parts;
    const own = this.all().filter(({ record }) => record.uid === layer.uid);
    if (own.length >= MAX_LAYERS_PER_USER) {
      const inUse = new Set(registry.all().flatMap((each) => this.at(each)));
      const [oldest] = own
        .filter((each) => mayEvict && each.record.workspace && !inUse.has(each) && each.isIdle)
        .map(({ record }) => record)
        .sort((one, other) => Number(isWaiting(one)) - Number(isWaiting(other)) || one.used - other.used);
      if (!oldest) {
        const message = `user ${layer.uid} has ${MAX_LAYERS_PER_USER} layers, so another project's rules were not loaded`;
        faults.report('layers', new Error(message));
        return undefined;
      }
      this.followed.delete(layerKey(oldest));
      this.approvalsChanged.emit(oldest, []);
      faults.attempt('stored layers', () => {
        policies.layers.remove(oldest);
        this.shared.store.remove(oldest);
      });
    }
    return this.follow(newRecord(layer, home));
  }

  private settled({ path, owner, contents, writers }: Settled): void {
    const { accounts, registry } = this.parts;
    const places = [{ uid: owner, places: { ownHome: accounts.known(owner).home } }, ...registry.all()];
    for (const { uid, places: own } of contents === undefined ? [] : places) {
      const layer = layersAt(uid, own).find(({ file }) => file === path);
      if (layer && !this.followed.has(layerKey(layer))) this.add(layer, own.ownHome, false);
    }
    for (const layer of this.all().filter(({ record }) => record.file === path)) {
      const isByUser =
        writers.length > 0 &&
        writers.every(
          (each) => each && !each.neighbourhood && (each.uid === layer.record.uid || each.uid === 0),
        );
      if (layer.see(contents, isByUser)) void layer.refresh().then(() => this.matchHarnesses());
    }
  }

  private changed({ record, approvals }: FollowedLayer): void {
    const places = { ownHome: record.home, workspace: record.workspace };
    this.approvalsChanged.emit(
      record,
      approvals.flatMap((act) => placeAct(act, places) ?? []),
    );
  }

  /** A harness gets its own tag only once some rule names that tag. */
  private async matchHarnesses(): Promise<void> {
    const { faults, loader, policies, recognition } = this.parts;
    const applied = policies.get('applied');
    const named = policies.layers.all().flatMap(({ matchedTags }) => matchedTags);
    const missing = named.filter(
      (tag) => applied?.policy.tags.get(tag)?.isHarness && !applied.matchedTags.includes(tag),
    );
    if (missing.length === 0) return;
    try {
      await loader.matchForLayers(
        [...new Set([...(applied?.source.host.layerTags ?? []), ...missing])].sort(),
      );
      await recognition.policyChanged();
    } catch (error) {
      faults.report('layers', error as Error);
    }
  }
}
