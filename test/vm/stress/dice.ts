import { createHash } from 'node:crypto';
import fc from 'fast-check';

/** Seeded choices, for what depends on earlier outcomes and so cannot be drawn ahead. */
export class Dice {
  private rolls = 0;

  constructor(private readonly seed: number) {}

  below(limit: number): number {
    return (
      createHash('sha256')
        .update(`${this.seed} ${this.rolls++}`)
        .digest()
        .readUInt32LE() % limit
    );
  }

  /** Undefined if there is nothing to pick. */
  pick<T>(choices: readonly T[]): T {
    return choices[this.below(choices.length)] as T;
  }

  draw<T>(values: fc.Arbitrary<T>): T {
    return fc.sample(fc.noBias(values), { seed: this.below(2 ** 31), numRuns: 1 })[0] as T;
  }
}
