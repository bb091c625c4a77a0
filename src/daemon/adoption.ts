/** Takes the neighbourhoods that the kernel founded into the registry, where their `when`s get all their facts. */
import { accountOfProcess, hasAccount } from '../host/accounts.js';
import { isStillInExec, linkOf } from '../host/process.js';
import { workspaceAt } from '../host/workspace.js';
import type { FsPath } from '../kernel/events.js';
import { ORIGIN_DRY_RUN } from '../kernel/match-abi.js';
import type { Membership } from '../kernel/membership.js';
import type { MountTable } from '../kernel/mount-table.js';
import type { KernelFounding, Origins } from '../kernel/origins.js';
import type { Neighbourhood } from '../neighbourhoods/neighbourhood.js';
import type { Registry } from '../neighbourhoods/registry.js';
import { fromBytes } from '../policy/bytes.js';
import type { Bytes, Facts } from '../policy/model.js';
import type { Faults } from './faults.js';
import type { Policies } from './policies.js';

const EXEC_POLL_MS = 10;

interface Parts {
  faults: Faults;
  membership: Membership;
  mounts: MountTable;
  origins: Origins;
  policies: Policies;
  registry: Registry;
}

export class Adoption {
  /** Called before it is bound, which tells the kernel that the daemon has seen to it. */
  onAdopted: (neighbourhood: Neighbourhood) => void = () => {};

  private readonly inExec = new Set<number>();

  constructor(private readonly parts: Parts) {}

  /** Those that the kernel has reported. */
  drain(): void {
    for (const founding of this.parts.origins.takeFoundings()) this.adopt(founding);
  }

  /** Also those whose report found the ring full, or was read by a daemon that then died. */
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

  /** A user with no account has only $HOME to name their home. The kernel reads `~` strictly meanwhile. */
  private adopt(founding: KernelFounding): void {
    const { origin, lineage, killed } = founding;
    const id = lineage.at(-1) ?? 0;
    if (this.inExec.has(id)) return;
    if (killed || !isStillInExec(origin.pid) || hasAccount(origin.uid)) {
      this.record(founding);
      return;
    }
    this.inExec.add(id);
    setTimeout(() => {
      this.inExec.delete(id);
      this.adopt(founding);
    }, EXEC_POLL_MS);
  }

  private record({ origin, lineage, program, directory, argv, killed }: KernelFounding): void {
    const { faults, membership, policies, registry } = this.parts;
    const tag = policies.tagWithDigest(origin.tag);
    const exe = fromBytes(this.nameOf(program) ?? program?.path ?? linkOf(origin.pid, 'exe') ?? '');
    if (killed) {
      const message = `${exe} (pid ${origin.pid}) was killed as it started: there was no room to tag it "${tag}"`;
      faults.report('matches', new Error(message));
      return;
    }
    if (tag === undefined) return;
    const start = this.nameOf(directory);
    const unknown: (keyof Facts)[] = [
      ...(program ? [] : ['exe' as const]),
      ...(argv ? [] : ['argv' as const]),
    ];
    try {
      const places = start
        ? workspaceAt(start, accountOfProcess(origin).home)
        : { workspace: membership.workspaceOf(lineage.at(-1) ?? 0) };
      const dryRun = (origin.flags & ORIGIN_DRY_RUN) !== 0;
      const particulars = { tag, dryRun, exe, argv: argv?.map(fromBytes) ?? [], unknown, ...places };
      const neighbourhood = registry.adopt(lineage, origin, { ...particulars, source: 'matched' });
      this.onAdopted(neighbourhood);
      policies.bind(neighbourhood);
    } catch (error) {
      faults.report('matches', error as Error);
    }
  }
}
