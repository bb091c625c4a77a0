/** The approvals that are in force. It binds each to the gates of every generation, before the kernel uses that. */
import type { Gates } from '../../compile/gate-masks.js';
import type { Needs } from '../../core/core.js';
import type { Approver } from '../../core/events/lookup-judge.js';
import type { Generation } from '../../core/generations/generation.js';
import { type Neighbourhood, treeOf } from '../../core/neighbourhoods/neighbourhood.js';
import { coversAct } from '../../policy/exact-act.js';
import type { ExactAct } from '../../policy/model.js';
import { type Approval, gatesLifted } from './approval.js';
import { KernelApprovals } from './kernel-approvals.js';
import { bootMs } from './store.js';

export function untilOf({ deadline }: Approval): number {
  return deadline?.ms ?? Infinity;
}

/** Mirrors the scopes of the kernel's begin_approving(). */
export function isInScope(
  { tree, uid, workspace }: Approval,
  lineage: Neighbourhood[],
  around: Neighbourhood[],
): boolean {
  if (tree !== undefined) return tree === treeOf(lineage.at(-1) as Neighbourhood);
  return around.some(
    (each) => each.uid === uid && (workspace ?? each.places.workspace) === each.places.workspace,
  );
}

export class ApprovalBook implements Approver {
  private readonly kernel: KernelApprovals;
  private readonly keys = new Map<Approval, string[]>();
  private readonly byKey = new Map<string, Set<Approval>>();

  constructor(
    private readonly parts: Needs<'policies' | 'scopes'>,
    stored: Approval[],
  ) {
    this.kernel = new KernelApprovals(parts.scopes);
    for (const approval of stored) this.index(approval);
    parts.policies.preparing.on('approvals', (generation) =>
      this.publish([...this.byKey.keys()], [generation]),
    );
    parts.policies.swept.on('approvals', (live) =>
      this.kernel.retain((_, generation) => live.includes(generation)),
    );
  }

  all(): Approval[] {
    const now = bootMs();
    return [...this.keys.keys()].filter((each) => untilOf(each) > now);
  }

  expired(): Approval[] {
    const now = bootMs();
    return [...this.keys.keys()].filter((each) => untilOf(each) <= now);
  }

  /** They hold in the kernel once this returns. */
  add(approvals: Approval[]): void {
    this.publish(approvals.flatMap((each) => this.index(each)));
  }

  remove(approvals: Approval[]): void {
    const keys = approvals.flatMap((approval) => {
      const own = this.keys.get(approval) ?? [];
      this.keys.delete(approval);
      for (const key of own)
        if (this.byKey.get(key)?.delete(approval) && this.byKey.get(key)?.size === 0) this.byKey.delete(key);
      return own;
    });
    this.publish(keys);
    // A layer that this daemon has yet to compile has entries too.
    const gone = new Set(keys.filter((key) => !this.byKey.has(key)));
    const { layers } = this.parts.policies;
    if (gone.size > 0 && layers.all().length < layers.layers().length)
      this.kernel.retain((key) => !gone.has(key));
  }

  /** Drops what an earlier daemon left in the kernel that no approval accounts for. */
  dropStrays(): void {
    this.kernel.retain((key) => this.byKey.has(key));
  }

  lifted(generation: Generation, act: ExactAct, lineage: Neighbourhood[], around: Neighbourhood[]): Gates {
    if (!generation.compiled.asks) return 0n;
    return this.all()
      .filter((each) => coversAct(each.act, act) && isInScope(each, lineage, around))
      .reduce((gates, each) => gates | gatesLifted(each, generation), 0n);
  }

  private index(approval: Approval): string[] {
    const keys = this.kernel.keysOf(approval, approval.act);
    this.keys.set(approval, keys);
    for (const key of keys) this.byKey.set(key, (this.byKey.get(key) ?? new Set()).add(approval));
    return keys;
  }

  private publish(keys: string[], generations = this.liveGenerations()): void {
    const now = bootMs();
    for (const generation of generations.filter(({ compiled }) => compiled.asks)) {
      for (const key of new Set(keys)) {
        const lifts = [...(this.byKey.get(key) ?? [])]
          .map((each) => ({ gates: gatesLifted(each, generation), until: untilOf(each) }))
          .filter(({ gates, until }) => gates && until > now);
        this.kernel.write(key, generation.id, lifts);
      }
    }
  }

  private liveGenerations(): Generation[] {
    const { policies } = this.parts;
    return [...policies.over([]), ...policies.layers.all()];
  }
}
