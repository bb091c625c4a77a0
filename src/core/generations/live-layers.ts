/** The layers whose tables are in the kernel, and the swap that replaces one. */
import { tagDigest } from '../../compile/matches.js';
import type { BoundLayer, LayerMaps } from '../../kernel/layer-maps.js';
import type { Network } from '../../kernel/network.js';
import { type Layer, layerKey, layerKind } from '../../policy/layers.js';
import { Handover } from '../../sys/stored.js';
import type { AddressLeases } from '../addresses/address-leases.js';
import type { Neighbourhood } from '../neighbourhoods/neighbourhood.js';
import type { Registry } from '../neighbourhoods/registry.js';
import type { Signal } from '../signal.js';
import type { Generation } from './generation.js';
import { bindingAtExec } from './match-tables.js';

/** Events in the ring may still name this many generations that have been replaced. */
const REMEMBERED_GENERATIONS = 32;

export interface LayerParts {
  layerMaps: LayerMaps;
  leases: AddressLeases;
  network: Network;
  registry: Registry;
}

interface Swaps {
  preparing: Signal<[Generation]>;
  swapped(): void;
}

/** A table that the kernel holds. Until this daemon has compiled it too, it has no `generation`. */
interface Loaded {
  layer: Layer;
  id: number;
  /** Of all that the table was compiled from. */
  digest: string;
  generation?: Generation;
}

function boundTo(generation: Generation | undefined, neighbourhood: Neighbourhood): BoundLayer | undefined {
  return generation && { generation: generation.id, ...generation.binding(neighbourhood) };
}

export class LiveLayers {
  private readonly handover = new Handover<Loaded>('layers');
  private readonly loaded = new Map<string, Loaded>();
  private replaced: Generation[] = [];

  constructor(
    private readonly parts: LayerParts,
    private readonly swaps: Swaps,
  ) {
    for (const each of this.handover.readAll().values()) {
      if (parts.layerMaps.holds(each.id)) this.loaded.set(layerKey(each.layer), each);
      else this.handover.remove(each.id);
    }
  }

  /** Those of the tables that this daemon has yet to compile too. */
  ids(): number[] {
    return this.handover.ids();
  }

  layers(): Layer[] {
    return [...this.loaded.values()].map(({ layer }) => layer);
  }

  all(): Generation[] {
    return [...this.loaded.values()].flatMap(({ generation }) => generation ?? []);
  }

  get(layer: Layer): Readonly<Loaded> | undefined {
    return this.loaded.get(layerKey(layer));
  }

  byId(id: number): Generation | undefined {
    return [...this.all(), ...this.replaced].find((generation) => generation.id === id);
  }

  /** The user's layer, and then the project's. */
  of(neighbourhood: Pick<Neighbourhood, 'uid' | 'places'>): Generation[] {
    return this.loadedFor(neighbourhood).flatMap((each) => each?.generation ?? []);
  }

  /** True for one whose rules are in the kernel, but not known here. */
  hasUnread(neighbourhood: Neighbourhood): boolean {
    return this.loadedFor(neighbourhood).some((each) => each && !each.generation);
  }

  /** Where a layer is unread, the kernel goes on with what it has. */
  bind(neighbourhood: Neighbourhood): void {
    if (neighbourhood.provisional) return;
    const [user, project] = this.loadedFor(neighbourhood);
    const bound = (kind: string, each: Loaded | undefined) =>
      each && !each.generation ? {} : { [kind]: boundTo(each?.generation, neighbourhood) };
    const { id, places } = neighbourhood;
    this.parts.layerMaps.bind(id, places.workspace, { ...bound('user', user), ...bound('project', project) });
  }

  /** For a neighbourhood whose tag has changed. */
  rebind(neighbourhood: Neighbourhood): void {
    if (this.parts.layerMaps.isBound(neighbourhood.id)) this.bind(neighbourhood);
  }

  /** `build` gets the generation's id. A table with the same digest is kept as it is. */
  install(layer: Layer, digest: string, build: (id: number) => Generation): void {
    const { layerMaps, leases, network } = this.parts;
    const earlier = this.get(layer);
    const id = earlier?.digest === digest ? earlier.id : layerMaps.nextGeneration(this.ids());
    const generation = build(id);
    const { compiled, policy } = generation;
    if (id !== earlier?.id) {
      layerMaps.addTable(id, compiled.table);
      if (compiled.byName) network.listNames(id, compiled.names);
      this.handover.write(id, { layer, id, digest });
    }
    if (compiled.byName) leases.addLayer(id, compiled.names, layer.uid);
    this.swaps.preparing.emit(generation);
    this.loaded.set(layerKey(layer), { layer, id, digest, generation });

    const account = { uid: layer.uid, user: '', groups: [] };
    for (const tag of new Set(policy.rules.flatMap(({ tags }) => tags)))
      layerMaps.bindTag(layer, tagDigest(tag), {
        generation: id,
        ...bindingAtExec(generation, tag, account),
      });
    this.rebindAll(layer);
    if (earlier && earlier.id !== id) this.retire(earlier);
  }

  remove(layer: Layer): void {
    const earlier = this.get(layer);
    if (!earlier) return;
    this.loaded.delete(layerKey(layer));
    this.rebindAll(layer);
    this.retire(earlier);
  }

  private loadedFor({ uid, places: { workspace } }: Pick<Neighbourhood, 'uid' | 'places'>) {
    const project = workspace === undefined ? undefined : this.loaded.get(layerKey({ uid, workspace }));
    return [this.loaded.get(layerKey({ uid })), project];
  }

  private rebindAll(layer: Layer): void {
    const isUsers = layerKind(layer) === 'user';
    for (const each of this.parts.registry.all())
      if (each.uid === layer.uid && (isUsers || each.places.workspace === layer.workspace)) this.rebind(each);
  }

  private retire({ id, generation }: Loaded): void {
    const { layerMaps, leases } = this.parts;
    if (generation) this.replaced = [generation, ...this.replaced].slice(0, REMEMBERED_GENERATIONS);
    leases.removeLayer(id);
    layerMaps.removeTable(id, { isLast: this.loaded.size === 0 });
    this.handover.remove(id);
    this.swaps.swapped();
  }
}
