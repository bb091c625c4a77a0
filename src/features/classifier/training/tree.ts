/** Grows one regression tree on gradients, for a forest or for boosting. */
import type { Tree } from '../model.js';
import type { Random } from './random.js';

/** Every feature's scale is a multiple of an eighth, from 0 to below 32. */
const STEPS_IN_ONE = 8;
const BINS = 256;

/** Rows of features, stored by column. */
export class Table {
  readonly columns: Uint8Array[];
  /** Each column's highest bin. */
  readonly tops: number[];

  constructor(rows: number[][]) {
    this.columns = (rows[0] ?? []).map((_, feature) =>
      Uint8Array.from(rows, (row) => (row[feature] as number) * STEPS_IN_ONE),
    );
    this.tops = this.columns.map((column) => column.reduce((most, each) => Math.max(most, each), 0));
  }
}

export interface Growth {
  table: Table;
  /** For each row. A node's value is `rate` times the sum of its gradients over that of its weights. */
  gradients: Float64Array;
  weights: Float64Array;
  rate: number;
  /** Added to each sum of weights, which shrinks the values of small nodes. */
  ridge: number;
  /** The indexes of the features that the tree may split on, and the share of them that each node tries. */
  usable: number[];
  tried: number;
  random: Random;
  /** Each row's leaf value is added here. */
  scores: Float64Array;
}

const gradientIn = new Float64Array(BINS);
const weightIn = new Float64Array(BINS);

/** Returns the best bin to split after, midway between the values on its two sides. */
function bestSplit(rows: number[], gradient: number, weight: number, growth: Growth) {
  const { table, gradients, weights, ridge, usable, tried, random } = growth;
  const best = { feature: -1, bin: 0, gain: gradient ** 2 / (weight + ridge) + ridge / 4 };
  for (const feature of usable) {
    if (random() > tried) continue;
    const column = table.columns[feature] as Uint8Array;
    const top = table.tops[feature] as number;
    gradientIn.fill(0, 0, top + 1);
    weightIn.fill(0, 0, top + 1);
    for (const row of rows) {
      const bin = column[row] as number;
      gradientIn[bin] = (gradientIn[bin] as number) + (gradients[row] as number);
      weightIn[bin] = (weightIn[bin] as number) + (weights[row] as number);
    }
    for (let bin = 0, previous = -1, gradientBelow = 0, weightBelow = 0; bin <= top; bin++) {
      if (weightIn[bin] === 0) continue;
      const gain =
        gradientBelow ** 2 / (weightBelow + ridge) +
        (gradient - gradientBelow) ** 2 / (weight - weightBelow + ridge);
      if (previous >= 0 && gain > best.gain)
        Object.assign(best, { feature, bin: (previous + bin - 1) >> 1, gain });
      gradientBelow += gradientIn[bin] as number;
      weightBelow += weightIn[bin] as number;
      previous = bin;
    }
  }
  return best;
}

export function growTree(rows: number[], depth: number, growth: Growth): Tree {
  const { table, gradients, weights, rate, ridge, scores } = growth;
  let [gradient, weight] = [0, 0];
  for (const row of rows) {
    gradient += gradients[row] as number;
    weight += weights[row] as number;
  }
  // Adding 0 turns -0, which JSON lacks, into 0.
  const value = Math.round((100 * rate * gradient) / (weight + ridge)) / 100 + 0;
  const { feature = -1, bin = 0 } = depth > 0 ? bestSplit(rows, gradient, weight, growth) : {};
  const column = table.columns[feature];
  if (!column) {
    for (const row of rows) scores[row] = (scores[row] as number) + value;
    return [value];
  }
  const side = (isBelow: boolean): Tree =>
    growTree(
      rows.filter((row) => (column[row] as number) <= bin === isBelow),
      depth - 1,
      growth,
    );
  return [value, feature, bin / STEPS_IN_ONE, side(true), side(false)];
}
