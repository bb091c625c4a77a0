/** The applied policy and the dry run: putting them in the kernel, and keeping them there across restarts. */
import { existsSync, mkdirSync, readFileSync, rmSync, statSync } from 'node:fs';
import type { Host } from '../compile/compile.js';
import { tagDigest } from '../compile/matches.js';
import { attempt } from '../host/attempt.js';
import { APPLIED_POLICY, CONFIG_DIRECTORY, DAEMON_LOCK, DRY_RUN_POLICY } from '../host/locations.js';
import { finishStoring, Handover, prepareFile, syncDirectory } from '../host/stored.js';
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
import type { Bytes, Policy } from '../policy/model.js';
import { Generation, type GenerationSource } from './generation.js';
import type { MatchTables } from './match-tables.js';

const STORED: Record<Layer, string> = { applied: APPLIED_POLICY, 'dry-run': DRY_RUN_POLICY };
const MAX_RECENT_HOMES = 256;

export class InvalidPolicy extends Error {}

export async function parsePolicy(text: string): Promise<Policy> {
  const { policy, diagnostics } = await loadPolicy(text);
  if (policy) return policy;
  const first = diagnostics.find(({ severity }) => severity === 'error');
  throw new InvalidPolicy(`line ${first?.line}: ${first?.message}`);
}

function isSameHost(one: Host, other: Host): boolean {
  return JSON.stringify(one) === JSON.stringify(other);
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
  private recentHomes: Bytes[] = [];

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

  /**
   * Builds the tables again, since the last daemon may have been another release. After a reboot, loads what was
   * stored, and writes nothing to a disk, which may be full.
   */
  async resume(layer: Layer): Promise<void> {
    const file = STORED[layer];
    if (!this.live.has(layer) && existsSync(file)) {
      const text = readFileSync(file, 'utf8');
      const appliedAt = statSync(file).mtime.toISOString();
      const policy = await parsePolicy(text).catch(({ message }: Error) => {
        throw new InvalidPolicy(`${file}, ${message}`);
      });
      // An `apply` may have come while that was parsed.
      if (!this.live.has(layer)) return this.prove(this.install({ layer, text, file, appliedAt }, policy));
    }
    const recalled = this.live.get(layer);
    if (!recalled) return;
    finishStoring(file, recalled.source.text);
    this.prove(this.install(recalled.source, recalled.policy));
  }

  /**
   * Says whether anything changed: the text, its stored copy, or the homes and links that the tables cover.
   * If this throws before the swap, the old policy is still in force and still stored.
   */
  apply(layer: Layer, text: string, file: string, policy: Policy): boolean {
    const before = this.live.get(layer)?.source;
    if (before?.text === text && attempt(() => readFileSync(STORED[layer], 'utf8')) === text) {
      const generation = this.install({ ...before, file }, policy);
      this.prove(generation);
      return !isSameHost(before.host, generation.source.host);
    }

    mkdirSync(CONFIG_DIRECTORY, { recursive: true, mode: 0o755 });
    const store = prepareFile(STORED[layer], text, 0o644);
    try {
      const generation = this.install({ layer, text, file, appliedAt: new Date().toISOString() }, policy);
      store();
      syncDirectory(CONFIG_DIRECTORY);
      this.prove(generation);
    } finally {
      rmSync(`${STORED[layer]}.new`, { force: true });
    }
    return true;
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
      if (!isSameHost(host, source.host)) this.install(source, policy, host);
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

  /** A home stays covered after its neighbourhood ends, or each of that user's starts would compile twice. */
  private survey(policy: Policy): Host {
    const living = this.parts.registry.all().flatMap(({ places }) => places.ownHome ?? []);
    this.recentHomes = [...new Set([...living, ...this.recentHomes])].slice(0, MAX_RECENT_HOMES);
    return surveyHost(policy, [...living, ...this.recentHomes]);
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
    if (compiled.byName) this.parts.network.listNames(id, compiled.names);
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
  private prove({ id: generation, compiled, source }: Generation): void {
    if (source.layer !== 'applied') return;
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
