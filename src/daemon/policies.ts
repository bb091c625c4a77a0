/** The applied policy and the dry run: putting them in the kernel, and keeping them there across restarts. */
import { existsSync, mkdirSync, readFileSync, rmSync } from 'node:fs';
import { tagDigest } from '../compile/matches.js';
import { APPLIED_POLICY, CONFIG_DIRECTORY, DAEMON_LOCK, DRY_RUN_POLICY } from '../host/locations.js';
import { finishStoring, Handover, prepareFile } from '../host/stored.js';
import { surveyHost } from '../host/survey.js';
import type { Layer } from '../kernel/abi.js';
import { KernelError } from '../kernel/addon.js';
import type { Membership } from '../kernel/membership.js';
import type { Network } from '../kernel/network.js';
import type { Tables } from '../kernel/tables.js';
import type { Leases } from '../names/leases.js';
import type { Neighbourhood } from '../neighbourhoods/neighbourhood.js';
import type { Registry } from '../neighbourhoods/registry.js';
import { loadPolicy } from '../policy/load.js';
import type { Policy } from '../policy/model.js';
import { Generation, type GenerationSource } from './generation.js';
import type { MatchTables } from './match-tables.js';

const STORED: Record<Layer, string> = { applied: APPLIED_POLICY, 'dry-run': DRY_RUN_POLICY };

export class InvalidPolicy extends Error {}

export async function parsePolicy(text: string): Promise<Policy> {
  const { policy, diagnostics } = await loadPolicy(text);
  if (policy) return policy;
  const first = diagnostics.find(({ severity }) => severity === 'error');
  throw new InvalidPolicy(`line ${first?.line}: ${first?.message}`);
}

interface Parts {
  tables: Tables;
  membership: Membership;
  network: Network;
  registry: Registry;
  leases: Leases;
  matchTables: MatchTables;
}

export class Policies {
  private readonly handover = new Handover<GenerationSource>('generations');
  private readonly live = new Map<Layer, Generation>();
  /** Called after a swap, while `byId` still knows the generation that it replaced. */
  onSwap: () => void = () => {};
  private replaced?: Generation;

  constructor(private readonly parts: Parts) {}

  get(layer: Layer): Generation | undefined {
    return this.live.get(layer);
  }

  all(): Generation[] {
    return [...this.live.values()];
  }

  byId(id: number): Generation | undefined {
    return [...this.live.values(), this.replaced].find((generation) => generation?.id === id);
  }

  tagWithDigest(digest: bigint): string | undefined {
    const known = [...this.live.values(), this.replaced].flatMap((each) => [
      ...(each?.policy.tags.keys() ?? []),
    ]);
    return known.find((tag) => tagDigest(tag) === digest);
  }

  /** Reads the last daemon's record of what the kernel holds. */
  async recall(layer: Layer): Promise<void> {
    const id = this.parts.tables.liveGeneration(layer);
    const source = id === undefined ? undefined : this.handover.readAll().get(id);
    if (id !== undefined && source)
      this.live.set(layer, new Generation(id, source, await parsePolicy(source.text)));
  }

  /** Builds the tables again, since the last daemon may have been another release. After a reboot, loads what was stored. */
  async resume(layer: Layer): Promise<void> {
    const recalled = this.live.get(layer);
    if (recalled) {
      finishStoring(STORED[layer], recalled.source.text);
      this.install(recalled.source, recalled.policy);
    } else if (existsSync(STORED[layer])) {
      const text = readFileSync(STORED[layer], 'utf8');
      this.apply(layer, text, STORED[layer], await parsePolicy(text));
    }
  }

  /** If this throws before the swap, the old policy is still in force and still stored. */
  apply(layer: Layer, text: string, file: string, policy: Policy): void {
    mkdirSync(CONFIG_DIRECTORY, { recursive: true, mode: 0o755 });
    const store = prepareFile(STORED[layer], text, 0o644);
    try {
      const generation = this.install({ layer, text, file, appliedAt: new Date().toISOString() }, policy);
      store();
      if (layer === 'applied') this.prove(generation);
    } finally {
      rmSync(`${STORED[layer]}.new`, { force: true });
    }
  }

  /** Says whether there was one. */
  endDryRun(): boolean {
    rmSync(DRY_RUN_POLICY, { force: true });
    if (this.parts.tables.liveGeneration('dry-run') === undefined) return false;
    this.parts.tables.clear('dry-run');
    this.replace('dry-run', undefined);
    return true;
  }

  /** Compiles again if a home or a symbolic link that the policy depends on has changed. */
  refresh(): void {
    for (const { source, policy } of this.all()) {
      const host = this.survey(policy);
      if (JSON.stringify(host) !== JSON.stringify(source.host)) this.install(source, policy, host);
    }
  }

  bind(neighbourhood: Neighbourhood): void {
    for (const generation of this.all()) {
      this.parts.tables.bind(generation.id, neighbourhood.id, generation.binding(neighbourhood));
    }
  }

  unbind(id: number): void {
    for (const generation of this.all()) this.parts.tables.unbind(generation.id, id);
  }

  /** Whether an enforced rule applies to it. Under tables that this daemon cannot read, any may. */
  limits(neighbourhood: Neighbourhood): boolean {
    const applied = this.live.get('applied');
    if (!applied) return this.parts.tables.liveGeneration('applied') !== undefined;
    return applied.gatesOf(this.parts.registry.lineageOf(neighbourhood), 'enforced') !== 0n;
  }

  private survey(policy: Policy): GenerationSource['host'] {
    return surveyHost(
      policy,
      this.parts.registry.all().flatMap(({ places }) => places.ownHome ?? []),
    );
  }

  /** Everything that the new tables need is in place before the one store that switches to them. */
  private install(
    from: Omit<GenerationSource, 'host'>,
    policy: Policy,
    host = this.survey(policy),
  ): Generation {
    const { tables, registry, leases } = this.parts;
    const { layer } = from;
    const generation = new Generation(tables.nextGeneration(), { ...from, host }, policy);
    const { id, compiled } = generation;
    // A daemon that died halfway may have left entries under this id.
    this.sweep();
    this.parts.matchTables.prepare(generation);
    for (const neighbourhood of registry.all())
      tables.bind(id, neighbourhood.id, generation.binding(neighbourhood));
    if (layer === 'applied') leases.prepare(id, compiled.names);
    this.handover.write(id, generation.source);
    tables.swap(layer, id, compiled.table);
    if (layer === 'applied') leases.use(id, compiled.names);
    this.replace(layer, generation);
    return generation;
  }

  private replace(layer: Layer, generation: Generation | undefined): void {
    this.replaced = this.live.get(layer);
    if (generation) this.live.set(layer, generation);
    else this.live.delete(layer);
    this.onSwap();
    this.sweep();
  }

  private sweep(): void {
    const live = this.parts.tables.liveGenerations();
    this.parts.tables.sweep();
    this.parts.network.sweepLeases(live);
    for (const id of this.handover.ids()) if (!live.includes(id)) this.handover.remove(id);
  }

  /** Programs attach without error where they are never called, so only a real denial is proof. */
  private prove({ id: generation, compiled }: Generation): void {
    const { membership, registry, tables } = this.parts;
    const id = registry.newId();
    membership.found(id, { lineage: [id], founder: process.pid, places: {} });
    tables.bind(generation, id, { enforced: compiled.guards, audited: 0n });
    if (!membership.provesDenial(id, DAEMON_LOCK)) {
      throw new KernelError(
        'the policy is loaded, but the kernel allowed an act that it forbids: nothing is protected',
      );
    }
  }
}
