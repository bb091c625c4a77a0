/** One policy, compiled for this machine, under the id that the kernel knows it by. */
import type { Channel, PolicySlot } from '../../abi/generated.js';
import { type Binding, bind, type CompiledPolicy, type Host } from '../../compile/compile.js';
import type { Gates } from '../../compile/gate-masks.js';
import type { Layer } from '../../policy/layers.js';
import { tagsWithRules } from '../../policy/match.js';
import type { Policy } from '../../policy/model.js';
import type { Account } from '../../sys/accounts.js';
import { countsUnder, factsOf, type Neighbourhood } from '../neighbourhoods/neighbourhood.js';

/** All that is needed to compile a generation again. */
export interface GenerationSource {
  /** The policy slot. The handover stores it under this name. */
  layer: PolicySlot;
  text: string;
  /** The file that the policy came from. */
  file: string;
  appliedAt: string;
  host: Host;
  /** The users whose homes the host lists. */
  accounts?: Account[];
  /** Why the stored policy could not be loaded, if this one stands in for it. */
  standsIn?: string;
}

export function isSameHost(one: Host, other: Host): boolean {
  return JSON.stringify(one) === JSON.stringify(other);
}

export class Generation {
  private readonly bindings = new WeakMap<Neighbourhood, Binding>();

  constructor(
    readonly id: number,
    readonly source: GenerationSource,
    readonly policy: Policy,
    readonly compiled: CompiledPolicy,
    /** A layer only audits while the applied policy does. */
    readonly layer?: Layer & { onlyAudits: boolean },
  ) {}

  get onlyAudits(): boolean {
    return this.layer?.onlyAudits ?? this.source.layer === 'dry-run';
  }

  /** The tags that the kernel gives to programs as they start. */
  get matchedTags(): string[] {
    return tagsWithRules(this.policy, this.source.host.layerTags);
  }

  /** The machine's policy holds for all, and a layer for its user or project. */
  holdsFor({ uid, places }: Pick<Neighbourhood, 'uid' | 'places'>): boolean {
    const { layer } = this;
    return !layer || (layer.uid === uid && (layer.workspace ?? places.workspace) === places.workspace);
  }

  /** Returns the gates of the neighbourhood's own tag. Cached, so that each `when` is evaluated once. */
  binding(neighbourhood: Neighbourhood): Binding {
    let binding = this.bindings.get(neighbourhood);
    if (!binding) {
      const { tag, ended, unknown } = neighbourhood;
      const isDryRun = this.source.layer === 'dry-run';
      binding =
        !ended && this.holdsFor(neighbourhood) && countsUnder(neighbourhood, this.policy, isDryRun)
          ? bind(this.compiled, tag, factsOf(neighbourhood), this.onlyAudits, unknown)
          : { enforced: 0n, audited: 0n };
      if (!neighbourhood.provisional) this.bindings.set(neighbourhood, binding);
    }
    return binding;
  }

  /** Returns the gates that apply to any of these neighbourhoods on a channel. */
  gatesOf(lineage: Neighbourhood[], channel: Channel): Gates {
    const side = channel === 'enforced' ? 'enforced' : 'audited';
    return lineage.reduce((gates, each) => gates | this.binding(each)[side], 0n);
  }
}
