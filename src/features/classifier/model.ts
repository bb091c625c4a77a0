/**
 * The model: one forest for each tag, asked in turn. The first says whether a program is a browser, the
 * next whether one that is not is an agent, the last whether one that is neither is a dev tool.
 */
import type { Outcome } from './recording.js';

export const MODEL_VERSION = 1;
export const LEARNED_TAGS = ['browser', 'agent', 'dev tool'] as const;
export type LearnedTag = (typeof LEARNED_TAGS)[number];

/** `vote` is what the node would say if it were a leaf. `feature` is an index into the model's features. */
export type Tree = [vote: number] | [vote: number, feature: number, cut: number, below: Tree, above: Tree];

export interface Forest {
  trees: Tree[];
  /** The confidence is the logistic function of slope × (the trees' mean − middle). */
  slope: number;
  middle: number;
}

export interface Model {
  version: number;
  features: string[];
  forests: Record<LearnedTag, Forest>;
}

export function voteOf(root: Tree, features: number[]): number {
  let tree = root;
  while (tree.length > 1)
    tree = ((features[tree[1] as number] as number) <= (tree[2] as number) ? tree[3] : tree[4]) as Tree;
  return tree[0];
}

export function meanVote(trees: Tree[], features: number[]): number {
  let sum = 0;
  for (const tree of trees) sum += voteOf(tree, features);
  return sum / trees.length;
}

export function logistic(value: number): number {
  return 1 / (1 + Math.exp(-value));
}

/** Returns the confidence in each tag and in `none`. They add up to 1. */
export function confidences({ forests }: Model, features: number[]): Record<Outcome, number> {
  const result = { agent: 0, browser: 0, 'dev tool': 0, none: 1 };
  for (const tag of LEARNED_TAGS) {
    const { trees, slope, middle } = forests[tag];
    result[tag] = result.none * logistic(slope * (meanVote(trees, features) - middle));
    result.none -= result[tag];
  }
  return result;
}

export function likeliestTag(all: Record<Outcome, number>): { tag: LearnedTag; confidence: number } {
  const tag = LEARNED_TAGS.reduce((best, each) => (all[each] > all[best] ? each : best));
  return { tag, confidence: all[tag] };
}

/** Returns how far each feature raised or lowered a forest's vote. */
export function effectsOn({ trees }: Forest, features: number[]): number[] {
  const gains = features.map(() => 0);
  for (let tree of trees) {
    while (tree.length > 1) {
      const [vote, feature, cut, below, above] = tree as Exclude<Tree, [number]>;
      tree = (features[feature] as number) <= cut ? below : above;
      gains[feature] = (gains[feature] as number) + tree[0] - vote;
    }
  }
  return gains;
}
