/** Trains a model from examples. The same examples and seed always give the same model. */
import { FEATURE_GROUPS, FEATURES, type FeatureGroup } from '../features.js';
import {
  type Forest,
  LEARNED_TAGS,
  type LearnedTag,
  MODEL_VERSION,
  type Model,
  meanVote,
  type Tree,
} from '../model.js';
import { calibrate } from './calibration.js';
import type { Example } from './examples.js';
import { type Random, seededRandom, shuffled } from './random.js';
import { type Growth, growTree, Table } from './tree.js';

/** A forest is made of members. Each is `rounds` boosted trees, or with one round a plain tree. */
export interface Learner {
  members: number;
  rounds: number;
  depth: number;
  rate: number;
  ridge: number;
  /** The share of the features that a node tries. */
  tried: number;
}

export interface Method {
  learner: Learner;
  groups: Record<LearnedTag, FeatureGroup[]>;
}

export const METHOD: Method = {
  learner: { members: 16, rounds: 30, depth: 3, rate: 0.4, ridge: 1, tried: 0.3 },
  // An agent is known by its conversation alone, so that no runtime's way to start programs can stand in
  // for it. The corpus has few browsers, and with more features their forest would learn quirks.
  groups: {
    agent: ['growth', 'sizes', 'actions'],
    browser: ['helpers'],
    'dev tool': ['files', 'helpers', 'shape'],
  },
};
export const DEFAULT_SEED = 1;

/** Each member leaves out one of this many parts of the families, which can then test it. */
const PARTS = 4;
/** The total weight of the examples with a tag, and of those without. */
const SIDE_WEIGHT = 150;
const TAUGHT_WEIGHT = 60;
/** More rounds, on every feature: a user's program may differ from its look-alikes in any way. */
const TAUGHT_ROUNDS = 12;
/** The part of an example's weight that goes to the moments after its tag was due. */
const LATE_SHARE = 0.25;

/** Families with the tag are dealt separately from the others, so that every member sees some. */
function dealFamilies(tag: LearnedTag, examples: Example[], random: Random): Map<string, number> {
  const having = new Set(examples.flatMap(({ is, family }) => (is === tag ? family : [])));
  const others = new Set(examples.flatMap(({ family }) => (having.has(family) ? [] : family)));
  const order = [...shuffled(having, random), ...shuffled(others, random)];
  return new Map(order.map((family, index) => [family, index % PARTS]));
}

/** A family with many runs counts for more than one with few, but not in proportion. */
function weightsOf(tag: LearnedTag, examples: Example[]): number[] {
  const sizes = new Map<string, number>();
  const keys = examples.map(({ family, is }) => `${is === tag} ${family}`);
  for (const key of keys) sizes.set(key, (sizes.get(key) ?? 0) + 1);
  const raw = keys.map((key) => (sizes.get(key) as number) ** -0.5);
  const totalOf = (hasTag: boolean): number =>
    raw.reduce((sum, each, at) => sum + ((examples[at]?.is === tag) === hasTag ? each : 0), 0);
  const [having, lacking] = [totalOf(true), totalOf(false)];
  return raw.map((each, at) => (SIDE_WEIGHT * each) / (examples[at]?.is === tag ? having : lacking));
}

/** Moments of one program, as rows. It has the tag if any one of them earns it. */
interface Bag {
  /** Absent for what the user taught. */
  family?: string;
  target: number;
  weight: number;
  rows: number[];
}

/** Shares a bag's weight among its rows by their odds, so that the moment that decides counts most. */
function setGradients({ rows, target, weight }: Bag, { scores, gradients, weights }: Growth): void {
  const allOdds = rows.reduce((sum, row) => sum + Math.exp(scores[row] as number), 0);
  for (const row of rows) {
    const odds = Math.exp(scores[row] as number);
    const [share, confidence] = [(weight * odds) / allOdds, odds / (1 + odds)];
    gradients[row] = share * (target - confidence);
    weights[row] = share * confidence * (1 - confidence);
  }
}

function growForest(
  tag: LearnedTag,
  known: Example[],
  taught: Example[],
  method: Method,
  random: Random,
): Forest {
  const { members, rounds: usualRounds, depth, ...learner } = method.learner;
  const rounds = usualRounds + (taught.length > 0 ? TAUGHT_ROUNDS : 0);
  const usable = method.groups[tag].flatMap((group) =>
    FEATURE_GROUPS[group].map((each) => FEATURES.indexOf(each)),
  );
  const weightOfExample = weightsOf(tag, known);
  const rows: number[][] = [];
  const rowsOf = (moments: number[][]): number[] => moments.map((each) => rows.push(each) - 1);
  const bags = [...known, ...taught].flatMap(({ family, is, moments, inTime }, index): Bag[] => {
    const about = { family: index < known.length ? family : undefined, target: Number(is === tag) };
    const weight = weightOfExample[index] ?? TAUGHT_WEIGHT;
    if (is !== tag) return [{ ...about, weight, rows: rowsOf(moments) }];
    return [
      { ...about, weight: weight * (1 - LATE_SHARE), rows: rowsOf(moments.slice(0, inTime)) },
      { ...about, weight: weight * LATE_SHARE, rows: rowsOf(moments.slice(inTime)) },
    ];
  });
  const table = new Table(rows);
  const [gradients, weights] = [new Float64Array(rows.length), new Float64Array(rows.length)];

  function growMember(unseen: (family: string) => boolean): Tree[] {
    const seen = bags.filter(({ family }) => family === undefined || !unseen(family));
    const seenRows = seen.flatMap((bag) => bag.rows);
    const growth = {
      ...learner,
      table,
      gradients,
      weights,
      usable,
      random,
      scores: new Float64Array(rows.length),
    };
    return Array.from({ length: rounds }, (_, round) => {
      if (round === usualRounds) growth.usable = [...FEATURES.keys()];
      for (const bag of seen) setGradients(bag, growth);
      return growTree(seenRows, depth, growth);
    });
  }

  const deals = Array.from({ length: members / PARTS }, () => dealFamilies(tag, known, random));
  const grown = Array.from({ length: members }, (_, member) => {
    const unseen = (family: string): boolean =>
      deals[Math.floor(member / PARTS)]?.get(family) === member % PARTS;
    return { unseen, trees: growMember(unseen) };
  });
  // A tag is given at a program's highest vote, so that is the vote to calibrate.
  const trials = known.map(({ family, is, moments, inTime }) => {
    const strangers = grown.flatMap(({ unseen, trees }) => (unseen(family) ? trees : []));
    const votes = moments
      .slice(0, is === tag ? inTime : undefined)
      .map((each) => rounds * meanVote(strangers, each));
    return { vote: Math.max(...votes), hasTag: is === tag };
  });
  const { slope, middle } = calibrate(trials);
  return { slope: slope * rounds, middle: middle / rounds, trees: grown.flatMap(({ trees }) => trees) };
}

/** Every member sees the user's `taught` examples, so they are left out of the calibration. */
export function train(
  examples: Example[],
  { taught = [] as Example[], seed = DEFAULT_SEED, method = METHOD } = {},
): Model {
  const random = seededRandom(seed);
  const forests = LEARNED_TAGS.map((tag) => {
    const about = (some: Example[]): Example[] =>
      some.filter(({ is, isNot }) => is === tag || isNot.includes(tag));
    return [tag, growForest(tag, about(examples), about(taught), method, random)];
  });
  return {
    version: MODEL_VERSION,
    features: FEATURES.map(({ name }) => name),
    forests: Object.fromEntries(forests),
  };
}
