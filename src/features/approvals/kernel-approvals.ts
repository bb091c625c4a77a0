/** The kernel's map of approvals. bpf/lsm/core/approvals.h reads it. */
import {
  APPROVAL,
  APPROVAL_KEY,
  EXPIRIES_PER_KEY,
  EXPIRING_GATES,
  KERNEL_VERBS,
  type KernelVerb,
} from '../../abi/generated.js';
import type { Gates } from '../../compile/gate-masks.js';
import { openMap } from '../../kernel/programs.js';
import type { Scope, Scopes } from '../../kernel/scopes.js';
import { addressesOfHost } from '../../policy/exact-act.js';
import type { ExactAct } from '../../policy/model.js';

const NEVER = 2n ** 64n - 1n;

export interface Lift {
  gates: Gates;
  /** In ms since boot. */
  until: number;
}

function kernelVerb(verb: Exclude<ExactAct['verb'], 'use'>, target: ExactAct['target']): KernelVerb {
  if (verb === 'become root') return 'become-root';
  return verb === 'connect' && target.kind !== 'host' ? 'connect-unix' : verb;
}

function withGeneration(key: string, generation: number): Buffer {
  const bytes = Buffer.from(key, 'hex');
  bytes.writeUInt32LE(generation, APPROVAL_KEY.generation);
  return bytes;
}

/** Keeps each gate's latest end. If there are more ends than fit, the earliest lifts are left out. */
function encode(lifts: Lift[]): Buffer {
  const byEnd = new Map<number, Gates>();
  let lifted = 0n;
  for (const { gates, until } of lifts.toSorted((one, other) => (one.until < other.until ? 1 : -1))) {
    if (gates & ~lifted) byEnd.set(until, (byEnd.get(until) ?? 0n) | gates);
    lifted |= gates;
  }
  const value = Buffer.alloc(APPROVAL.sizeof);
  for (const [index, [until, gates]] of [...byEnd].slice(0, EXPIRIES_PER_KEY).entries()) {
    const entry = value.subarray(index * EXPIRING_GATES.sizeof);
    entry.writeBigUInt64LE(gates, EXPIRING_GATES.gates);
    entry.writeBigUInt64LE(
      until === Infinity ? NEVER : BigInt(Math.floor(until)) * 1_000_000n,
      EXPIRING_GATES.expires,
    );
  }
  return value;
}

export class KernelApprovals {
  private readonly map = openMap('approvals');

  constructor(private readonly scopes: Scopes) {}

  /** Returns the act's keys in hex, each with a generation of 0. */
  keysOf(scope: Scope, act: ExactAct): string[] {
    const { verb, target } = act;
    if (verb === 'use' || target.kind === 'request') return [];
    return this.digestsOf(target).flatMap((digest) =>
      (target.kind === 'host' ? target.ports : [0]).map((port) => {
        const key = Buffer.alloc(APPROVAL_KEY.sizeof);
        this.scopes.encode(scope).copy(key, APPROVAL_KEY.scope);
        digest.copy(key, APPROVAL_KEY.target);
        key.writeUInt16LE(KERNEL_VERBS.indexOf(kernelVerb(verb, target)), APPROVAL_KEY.verb);
        key.writeUInt16LE(port, APPROVAL_KEY.port);
        return key.toString('hex');
      }),
    );
  }

  /** With no lifts, removes the entry. */
  write(key: string, generation: number, lifts: Lift[]): void {
    if (lifts.length > 0) this.map.set(withGeneration(key, generation), encode(lifts));
    else this.map.delete(withGeneration(key, generation));
  }

  retain(keep: (key: string, generation: number) => boolean): void {
    for (const whole of this.map.keys()) {
      const key = withGeneration(whole.toString('hex'), 0).toString('hex');
      if (!keep(key, whole.readUInt32LE(APPROVAL_KEY.generation))) this.map.delete(whole);
    }
  }

  private digestsOf(target: Exclude<ExactAct['target'], { kind: 'request' }>): Buffer[] {
    if (target.kind === 'path') return [this.scopes.ofPath(target.path)];
    if (target.kind === 'abstract') return [this.scopes.ofAbstract(target.name)];
    const addresses = addressesOfHost(target.host);
    return addresses.length > 0
      ? addresses.map((each) => this.scopes.ofAddress(each))
      : [this.scopes.ofName(target.host)];
  }
}
