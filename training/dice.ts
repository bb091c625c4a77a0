import { createHash } from 'node:crypto';
import { type Random, seededRandom, shuffled } from '../src/features/classifier/training/random.js';

const WORDS = 'the a file test change runs keeps when before every small missing output line and of'.split(
  ' ',
);

/** The choices of one run, which its name fixes. */
export class Dice {
  readonly seed: number;
  private readonly random: Random;

  constructor(name: string) {
    this.seed = createHash('sha256').update(name).digest().readUInt32LE();
    this.random = seededRandom(this.seed);
  }

  chance(share: number): boolean {
    return this.random() < share;
  }

  pick<Item>(items: readonly Item[]): Item {
    return items[Math.floor(this.random() * items.length)] as Item;
  }

  some<Item>(items: readonly Item[], count: number): Item[] {
    return shuffled(items, this.random).slice(0, count);
  }

  /** Each doubling within the range is as likely as the next. */
  between(least: number, most: number): number {
    return Math.round(least * (most / least) ** this.random());
  }

  /** Words that fill a number of bytes in this range. */
  text(least: number, most: number): string {
    const length = this.between(least, most);
    return Array.from({ length }, () => this.pick(WORDS))
      .join(' ')
      .slice(0, length);
  }
}
