/** Registers the neighbourhoods that the kernel created on a match, and binds their exact rules. */
import { setTimeout } from 'node:timers/promises';
import { ORIGIN_DRY_RUN } from '../../abi/generated.js';
import { type Bytes, fromBytes } from '../../base/bytes.js';
import type { FsPath } from '../../kernel/events.js';
import type { Membership } from '../../kernel/membership.js';
import type { MountTable } from '../../kernel/mount-table.js';
import type { KernelCreation, Origins } from '../../kernel/origins.js';
import type { Facts } from '../../policy/model.js';
import { linkOf } from '../../sys/process.js';
import type { Faults } from '../faults.js';
import type { Policies } from '../generations/policies.js';
import type { Service } from '../service.js';
import { Signal } from '../signal.js';
import type { Accounts } from '../survey/accounts.js';
import type { Neighbourhood } from './neighbourhood.js';
import { FACTS_OF_START, type Registry } from './registry.js';
import type { Starts } from './starts.js';

/** How long root's requests wait for another user's neighbourhood to be read. */
const PATIENCE_MS = 8000;

interface Parts {
  accounts: Accounts;
  faults: Faults;
  membership: Membership;
  mounts: MountTable;
  origins: Origins;
  policies: Policies;
  registry: Registry;
  starts: Starts;
}

export class Adoption implements Service {
  /** Emitted before the neighbourhood is bound. The binding tells the kernel that adoption is done. */
  readonly adopted: Signal<[Neighbourhood]>;
  /** When each reading in `registry.reading` began. Nothing waits for a second try. */
  private readonly began = new Map<number, number>();
  private readonly retrying = new Set<number>();

  constructor(private readonly parts: Parts) {
    this.adopted = new Signal(parts.faults);
    parts.policies.swapped.on('adoption', () => this.findUnreported());
  }

  start(): void {
    this.parts.origins.onCreation(() => this.parts.faults.attempt('adoption', () => this.drain()));
    this.tick();
  }

  /** Tries again to read the neighbourhoods whose user's files did not answer. */
  tick(): void {
    const { registry } = this.parts;
    for (const each of registry.all()) {
      if (!each.provisional || registry.reading.has(each.id) || this.retrying.has(each.id)) continue;
      this.retrying.add(each.id);
      void this.complete(each).finally(() => this.retrying.delete(each.id));
    }
  }

  /** Looks up an id that came from the kernel. If it is unknown, reads the ring of creations first. */
  find(id: number | undefined): Neighbourhood | undefined {
    const { policies, registry } = this.parts;
    // Until the previous daemon's policies are read, a report's tag digest cannot be looked up.
    if (id && !registry.has(id) && policies.areRecalled) this.drain();
    return registry.get(id);
  }

  /** Resolves once the neighbourhoods that the kernel has created for this user, or for root all, are read. */
  async settled(uid: number): Promise<void> {
    const { registry } = this.parts;
    this.drain();
    const readings = [...registry.reading].map(([id, reading]) => {
      if (registry.get(id)?.uid === uid) return reading;
      const leftMs = (this.began.get(id) ?? 0) + PATIENCE_MS - performance.now();
      return (
        uid === 0 && leftMs > 0 && Promise.race([reading, setTimeout(leftMs, undefined, { ref: false })])
      );
    });
    await Promise.all(readings);
  }

  /** Adopts the neighbourhoods whose creation the kernel has reported. */
  drain(): void {
    for (const creation of this.parts.origins.takeCreations()) this.adopt(creation);
  }

  /** Also adopts neighbourhoods whose report was lost to a full ring, or to a daemon that died. */
  findUnreported(): void {
    const { membership, origins, registry } = this.parts;
    const unknown = membership.ids().filter((id) => !registry.has(id) && origins.population(id));
    this.drain();
    for (const id of unknown.sort((one, other) => one - other)) {
      const [origin, lineage] = [origins.get(id), membership.occupancy(id)?.lineage];
      if (origin && lineage && !registry.has(id)) this.adopt({ origin, lineage });
    }
  }

  private nameOf(file: FsPath | undefined): Bytes | undefined {
    return file && this.parts.mounts.namesOf(file.fs, file.path)[0];
  }

  private adopt({ origin, lineage, program, directory, argv, killed }: KernelCreation): void {
    const { accounts, faults, membership, policies, registry } = this.parts;
    const tag = policies.tagWithDigest(origin.tag);
    const exe = fromBytes(this.nameOf(program) ?? program?.path ?? linkOf(origin.pid, 'exe') ?? '');
    if (killed) {
      const message = `${exe} (pid ${origin.pid}) was killed as it started: there was no room to tag it "${tag}"`;
      faults.report('matches', new Error(message));
      return;
    }
    if (tag === undefined) return;
    const id = lineage.at(-1) ?? 0;
    const unknown: (keyof Facts)[] = [
      ...FACTS_OF_START,
      ...(program ? [] : ['exe' as const]),
      ...(argv ? [] : ['argv' as const]),
    ];
    try {
      const neighbourhood = registry.adopt(lineage, origin, {
        tag,
        source: 'matched',
        dryRun: (origin.flags & ORIGIN_DRY_RUN) !== 0,
        exe,
        argv: argv?.map(fromBytes) ?? [],
        unknown,
        account: accounts.known(origin.uid),
        workspace: membership.workspaceOf(id),
        provisional: { directory: this.nameOf(directory) },
      });
      this.adopted.emit(neighbourhood);
      this.began.set(id, performance.now());
      const ended = (): void => void (this.began.delete(id) && registry.reading.delete(id));
      registry.reading.set(id, this.complete(neighbourhood).then(ended));
    } catch (error) {
      faults.report('matches', error as Error);
    }
  }

  /** Never rejects. If the user's files do not answer, the helpers report that, and the tag's rules stay. */
  private async complete(provisional: Neighbourhood): Promise<void> {
    const { faults, registry, starts } = this.parts;
    const { pid, uid, lineage, places } = provisional;
    const process = { pid, uid, workspace: places.workspace, ...provisional.provisional };
    const start = await starts.read(process, lineage.slice(0, -1)).catch(() => undefined);
    try {
      const neighbourhood = start && registry.complete(provisional, start);
      if (!start || !neighbourhood) return;
      starts.bind(neighbourhood, start);
      starts.coverLater(start);
    } catch (error) {
      faults.report('matches', error as Error);
    }
  }
}
