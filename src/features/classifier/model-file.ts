/** Parses and validates a model file. */
import { FEATURES } from './features.js';
import { type Forest, LEARNED_TAGS, MODEL_VERSION, type Model } from './model.js';

export const BUILT_IN_MODEL = new URL('../../../policies/classifier-model.json', import.meta.url);
export const MAX_MODEL_BYTES = 8 << 20;
/** These two bound the work of one verdict. */
const MAX_TREES = 1000;
const MAX_DEPTH = 32;

export class BadModel extends Error {}

function isTree(tree: unknown, depth: number): boolean {
  if (!Array.isArray(tree) || depth > MAX_DEPTH || !(tree[0] >= 0 && tree[0] <= 1)) return false;
  if (tree.length === 1) return typeof tree[0] === 'number';
  const [share, feature, cut, ...sides] = tree;
  return (
    [share, feature, cut].every(Number.isFinite) &&
    feature in FEATURES &&
    sides.length === 2 &&
    sides.every((side) => isTree(side, depth + 1))
  );
}

function isForest(forest: Partial<Forest> | undefined): boolean {
  const { trees, slope, middle } = forest ?? {};
  if (!Array.isArray(trees) || trees.length === 0 || trees.length > MAX_TREES) return false;
  return Number.isFinite(slope) && Number.isFinite(middle) && trees.every((tree) => isTree(tree, 0));
}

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
  if (model.version !== MODEL_VERSION || String(model.features) !== String(FEATURES.map(({ name }) => name)))
    throw new BadModel('the model is for another release; train it again from its recordings');
  const damaged = LEARNED_TAGS.find((tag) => !isForest(model.forests?.[tag]));
  if (damaged) throw new BadModel(`the model's forest for "${damaged}" is damaged`);
  return model as Model;
}
