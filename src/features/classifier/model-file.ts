/** Parses and validates a model file. */
import { FEATURE_INDEXES, FEATURES } from './features.js';
import { type Forest, LEARNED_TAGS, MODEL_VERSION, type Model, type Tree } from './model.js';

export const BUILT_IN_MODEL = new URL('../../../policies/classifier-model.json', import.meta.url);
export const MAX_MODEL_BYTES = 8 << 20;
/** These two bound the work of one verdict. */
const MAX_TREES = 1000;
const MAX_DEPTH = 32;

export class BadModel extends Error {}

function isTree(tree: unknown, features: unknown[], depth = 0): boolean {
  if (!Array.isArray(tree) || depth > MAX_DEPTH || !Number.isFinite(tree[0])) return false;
  if (tree.length === 1) return true;
  const [, feature, cut, ...sides] = tree;
  return (
    [feature, cut].every(Number.isFinite) &&
    feature in features &&
    sides.length === 2 &&
    sides.every((side) => isTree(side, features, depth + 1))
  );
}

function isForest(forest: Partial<Forest> | undefined, features: unknown[]): boolean {
  const { trees, slope, middle } = forest ?? {};
  if (!Array.isArray(trees) || trees.length === 0 || trees.length > MAX_TREES) return false;
  return Number.isFinite(slope) && Number.isFinite(middle) && trees.every((tree) => isTree(tree, features));
}

function renumbered(tree: Tree, indexes: number[]): Tree {
  if (tree.length === 1) return tree;
  const [vote, feature, cut, below, above] = tree;
  return [vote, indexes[feature] as number, cut, renumbered(below, indexes), renumbered(above, indexes)];
}

/** Returns the model with its features numbered as FEATURES has them, whichever of them it names. */
export function parseModel(text: string): Model {
  if (text.length > MAX_MODEL_BYTES)
    throw new BadModel(`the model is larger than ${MAX_MODEL_BYTES >> 20} MiB`);
  let model: Partial<Model> | null;
  try {
    model = JSON.parse(text.replace(/^\uFEFF/, ''));
  } catch {
    throw new BadModel('the model is not JSON');
  }
  if (typeof model?.version !== 'number' || !model.forests)
    throw new BadModel('this is no model; "agentguard classifier train" writes one');
  const { version, features, forests } = model;
  if (
    version !== MODEL_VERSION ||
    !Array.isArray(features) ||
    !features.every((name) => FEATURE_INDEXES.has(name))
  )
    throw new BadModel('the model is for another release; train it again from its recordings');
  const damaged = LEARNED_TAGS.find((tag) => !isForest(forests[tag], features));
  if (damaged) throw new BadModel(`the model's forest for "${damaged}" is damaged`);
  const indexes = features.map((name) => FEATURE_INDEXES.get(name) as number);
  for (const tag of LEARNED_TAGS)
    forests[tag].trees = forests[tag].trees.map((tree) => renumbered(tree, indexes));
  return { version, features: FEATURES.map(({ name }) => name), forests };
}
