/** Grows one extremely randomised tree: each split is the best of a few cuts drawn at random. */
import type { Tree } from '../model.js';

const MAX_DEPTH = 12;
const CUTS_TRIED = 4;

export interface Row {
  features: number[];
  hasTag: boolean;
  weight: number;
}

function rounded(value: number): number {
  return Math.round(value * 100) / 100;
}

/** Lower is purer: the Gini impurity of both sides, by weight. */
function impurityOf(rows: Row[], feature: number, cut: number): number {
  const weights = [0, 0, 0, 0] as [number, number, number, number];
  for (const { features, hasTag, weight } of rows)
    weights[(((features[feature] as number) <= cut ? 0 : 2) + Number(hasTag)) as 0] += weight;
  const side = (without: number, having: number): number => (without * having) / (without + having);
  return side(weights[0], weights[1]) + side(weights[2], weights[3]);
}

function drawCut(rows: Row[], feature: number, random: () => number): number | undefined {
  let [least, most] = [Infinity, -Infinity];
  for (const { features } of rows) {
    least = Math.min(least, features[feature] as number);
    most = Math.max(most, features[feature] as number);
  }
  const cut = rounded(least + random() * (most - least));
  return cut >= least && cut < most ? cut : undefined;
}

/** `usable` holds the indexes of the features that the tree may split on. */
export function growTree(rows: Row[], usable: number[], random: () => number, depth = 0): Tree {
  const weightOf = (some: Row[]): number => some.reduce((sum, { weight }) => sum + weight, 0);
  const share = rounded(weightOf(rows.filter(({ hasTag }) => hasTag)) / weightOf(rows));
  if (depth === MAX_DEPTH || share === 0 || share === 1) return [share];

  let best: { feature: number; cut: number; impurity: number } | undefined;
  for (let draws = 0, tried = 0; tried < CUTS_TRIED && draws < usable.length; draws++) {
    const feature = usable[Math.floor(random() * usable.length)] as number;
    const cut = drawCut(rows, feature, random);
    if (cut === undefined) continue;
    tried++;
    const impurity = impurityOf(rows, feature, cut);
    if (!best || impurity < best.impurity) best = { feature, cut, impurity };
  }
  if (!best) return [share];
  const { feature, cut } = best;
  const side = (below: boolean): Tree =>
    growTree(
      rows.filter(({ features }) => (features[feature] as number) <= cut === below),
      usable,
      random,
      depth + 1,
    );
  return [share, feature, cut, side(true), side(false)];
}
