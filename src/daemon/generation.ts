/** One policy, compiled for this machine, under the id that the kernel knows it by. */
import { type Binding, bind, type CompiledPolicy, compilePolicy, type Host } from '../compile/compile.js';
import type { Gates } from '../compile/layout.js';
import type { Channel, Layer } from '../kernel/abi.js';
import { countsUnder, factsOf, type Neighbourhood } from '../neighbourhoods/neighbourhood.js';
import type { Policy } from '../policy/model.js';

/** Enough to compile it again. */
export interface GenerationSource {
  layer: Layer;
  text: string;
  /** The file that it came from. */
  file: string;
  appliedAt: string;
  host: Host;
}

export class Generation {
  readonly compiled: CompiledPolicy;
  private readonly bindings = new WeakMap<Neighbourhood, Binding>();

  constructor(
    readonly id: number,
    readonly source: GenerationSource,
    readonly policy: Policy,
  ) {
    this.compiled = compilePolicy(policy, source.host);
  }

  /** Each `when` is evaluated once for a neighbourhood. */
  binding(neighbourhood: Neighbourhood): Binding {
    let binding = this.bindings.get(neighbourhood);
    if (!binding) {
      const { tag, ended, unknown } = neighbourhood;
      const isDryRun = this.source.layer === 'dry-run';
      binding =
        !ended && countsUnder(neighbourhood, this.policy, isDryRun)
          ? bind(this.compiled, tag, factsOf(neighbourhood), isDryRun, unknown)
          : { enforced: 0n, audited: 0n };
      this.bindings.set(neighbourhood, binding);
    }
    return binding;
  }

  /** The gates that hold any of these neighbourhoods on a channel. */
  gatesOf(lineage: Neighbourhood[], channel: Channel): Gates {
    const side = channel === 'enforced' ? 'enforced' : 'audited';
    return lineage.reduce((gates, each) => gates | this.binding(each)[side], 0n);
  }
}
