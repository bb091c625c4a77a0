/** The generations that are live in the kernel, and the swap that replaces one. */
import type { PolicySlot } from '../../abi/generated.js';
import { tagDigest } from '../../compile/matches.js';
import type { Membership } from '../../kernel/membership.js';
import type { Tables } from '../../kernel/tables.js';
import type { Policy } from '../../policy/model.js';
import { KernelError } from '../../sys/addon.js';
import { DAEMON_LOCK } from '../../sys/locations.js';
import { Handover } from '../../sys/stored.js';
import type { Faults } from '../faults.js';
import type { Neighbourhood } from '../neighbourhoods/neighbourhood.js';
import { Signal } from '../signal.js';
import { asBuffer, type Image, readImage } from './compiler/images.js';
import { Generation, type GenerationSource } from './generation.js';
import { type LayerParts, LiveLayers } from './live-layers.js';
import type { MatchTables } from './match-tables.js';

interface Parts extends LayerParts {
  tables: Tables;
  membership: Membership;
  matchTables: MatchTables;
  faults: Faults;
}

export class Policies {
  private readonly handover = new Handover<GenerationSource>('generations');
  private readonly live = new Map<PolicySlot, Generation>();
  /** Whether the policies that the previous daemon left have been read. Events and reports wait until then. */
  areRecalled = false;
  /** Emitted after a swap, while `byId` still knows the generation that it replaced. */
  readonly swapped: Signal;
  /** Emitted for the applied policy or a layer, just before the kernel begins to use it. */
  readonly preparing: Signal<[Generation]>;
  /** Emitted once a generation has left the kernel, with the ids of those that remain. */
  readonly swept: Signal<[number[]]>;
  readonly layers: LiveLayers;
  private replaced?: Generation;

  constructor(private readonly parts: Parts) {
    this.swapped = new Signal(parts.faults);
    this.preparing = new Signal(parts.faults);
    this.swept = new Signal(parts.faults);
    this.layers = new LiveLayers(parts, {
      preparing: this.preparing,
      swapped: () => this.sweepByGeneration(),
    });
  }

  get(slot: PolicySlot): Generation | undefined {
    return this.live.get(slot);
  }

  all(): Generation[] {
    return [...this.live.values()];
  }

  /** The applied policy, and the layers that hold for any of these neighbourhoods. */
  over(lineage: Pick<Neighbourhood, 'uid' | 'places'>[]): Generation[] {
    const applied = this.live.get('applied');
    return applied ? [applied, ...new Set(lineage.flatMap((each) => this.layers.of(each)))] : [];
  }

  byId(id: number): Generation | undefined {
    return (
      [...this.live.values(), this.replaced].find((generation) => generation?.id === id) ??
      this.layers.byId(id)
    );
  }

  tagWithDigest(digest: bigint): string | undefined {
    const known = [...this.live.values(), this.replaced].flatMap((each) => [
      ...(each?.policy.tags.keys() ?? []),
    ]);
    return known.find((tag) => tagDigest(tag) === digest);
  }

  /** Whether the kernel holds a table in this slot, even one that this daemon could not read. */
  isLoaded(slot: PolicySlot): boolean {
    return this.parts.tables.liveGeneration(slot) !== undefined;
  }

  /** Restores the generation that the kernel holds in this slot, from the previous daemon's handover. */
  async recall(
    slot: PolicySlot,
    build: (source: GenerationSource) => Promise<[Policy, Image]>,
  ): Promise<void> {
    const id = this.parts.tables.liveGeneration(slot);
    const source = id === undefined ? undefined : this.handover.readAll().get(id);
    if (id === undefined || !source) return;
    const [policy, image] = await build(source);
    this.live.set(slot, new Generation(id, source, policy, readImage(image, policy)));
  }

  /** Returns whether a dry run was loaded. */
  endDryRun(): boolean {
    if (!this.isLoaded('dry-run')) return false;
    this.parts.tables.clear('dry-run');
    this.replace('dry-run', undefined);
    return true;
  }

  /** A provisional neighbourhood keeps its tag's rules, and the kernel caches nothing for it. */
  bind(neighbourhood: Neighbourhood, generations?: Generation[]): void {
    if (neighbourhood.provisional) return;
    for (const generation of generations ?? this.all())
      this.parts.tables.bind(generation.id, neighbourhood.id, generation.binding(neighbourhood));
    if (!generations) this.layers.rebind(neighbourhood);
  }

  unbind(id: number): void {
    for (const generation of this.all()) this.parts.tables.unbind(generation.id, id);
    this.parts.layerMaps.unbind(id);
  }

  /** Whether an enforced rule applies to the neighbourhood. True if the live policy could not be read. */
  limits(neighbourhood: Neighbourhood): boolean {
    if (!this.live.has('applied')) return this.isLoaded('applied');
    const lineage = this.parts.registry.lineageOf(neighbourhood);
    return (
      this.over(lineage).some((generation) => generation.gatesOf(lineage, 'enforced') !== 0n) ||
      lineage.some((each) => this.layers.hasUnread(each))
    );
  }

  /**
   * Whether a start inside this lineage is the user's own, and not an agent's, which chose its environment.
   * An editor limited only in the config that it may load counts as the user, as does its terminal.
   */
  isUsersOwnStart(lineage: number[]): boolean {
    const around = this.parts.registry.lineageOf({ lineage });
    const holdsAround = (generation: Generation): boolean => {
      const { trust, guards } = generation.compiled;
      const gates = generation.gatesOf(around, 'enforced') | generation.gatesOf(around, 'audited');
      return (gates & ~trust & ~guards) !== 0n;
    };
    return around.length === lineage.length && ![...this.all(), ...this.over(around)].some(holdsAround);
  }

  /** Everything that the new tables need is in place before the one store that switches to them. */
  install(source: GenerationSource, policy: Policy, image: Image): Generation {
    const { tables, registry, leases } = this.parts;
    const slot = source.layer;
    const generation = new Generation(tables.nextGeneration(), source, policy, readImage(image, policy));
    const { id, compiled } = generation;
    // A daemon that died halfway may have left entries under this id.
    this.sweep();
    this.parts.matchTables.prepare(generation, asBuffer(image.matches));
    for (const neighbourhood of registry.all()) this.bind(neighbourhood, [generation]);
    if (slot === 'applied') leases.prepare(id, compiled.names);
    if (compiled.byName) this.parts.network.listNames(id, compiled.names);
    if (slot === 'applied') this.preparing.emit(generation);
    this.handover.write(id, generation.source);
    tables.swap(slot, id, compiled.table);
    if (slot === 'applied') leases.use(id, compiled.names);
    this.replace(slot, generation);
    return generation;
  }

  private replace(slot: PolicySlot, generation: Generation | undefined): void {
    this.replaced = this.live.get(slot);
    if (generation) this.live.set(slot, generation);
    else this.live.delete(slot);
    this.swapped.emit();
    this.sweep();
  }

  private sweep(): void {
    const live = this.parts.tables.liveGenerations();
    this.parts.tables.sweep();
    this.sweepByGeneration();
    for (const id of this.handover.ids()) if (!live.includes(id)) this.handover.remove(id);
  }

  private sweepByGeneration(): void {
    const live = [...this.parts.tables.liveGenerations(), ...this.layers.ids()];
    this.parts.network.sweepLeases(live);
    this.swept.emit(live);
  }

  /** Checks that the kernel really denies a probe: programs can attach and yet never be called. */
  prove({ id: generation, compiled, source }: Generation): void {
    if (source.layer !== 'applied') return;
    const { membership, registry, tables } = this.parts;
    const id = registry.newId();
    membership.create(id, { lineage: [id], creator: process.pid, places: {} });
    tables.bind(generation, id, { enforced: compiled.guards, audited: 0n });
    if (!membership.provesDenial(id, DAEMON_LOCK)) {
      throw new KernelError(
        'the policy is loaded, but the kernel allowed an act that it forbids: nothing is protected',
      );
    }
  }
}
