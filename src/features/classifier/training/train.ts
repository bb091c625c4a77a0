/** Trains a model from played runs. The same runs and seed always give the same model. */
import { FEATURES, FEATURES_FOR } from '../features.js';
import { type Forest, LEARNED_TAGS, type LearnedTag, MODEL_VERSION, type Model, meanVote } from '../model.js';
import { calibrate } from './calibration.js';
import { type Example, type Moment, type PlayedRun, play, tellingMoments } from './examples.js';
import { asPlainAgent } from './plain-agent.js';
import { growTree, type Row } from './tree.js';

const TREES: Record<LearnedTag, number> = { agent: 250, browser: 60, 'dev tool': 60 };
/** The total weight of easy negative examples: those that fail COMES_CLOSE. */
const EASY_WEIGHT = 0.2;
/** Each tree sees this share of the families, so that the rest can test it. */
const FAMILIES_SEEN = 0.7;
/** An agent should be tagged by this tool call. */
const DUE_BY_CALL = 3;
export const DEFAULT_SEED = 1;

/** Mulberry32. */
function seededRandom(seed: number): () => number {
  let state = seed;
  return () => {
    state = (state + 0x6d2b79f5) | 0;
    let mixed = Math.imul(state ^ (state >>> 15), 1 | state);
    mixed ^= mixed + Math.imul(mixed ^ (mixed >>> 7), 61 | mixed);
    return ((mixed ^ (mixed >>> 14)) >>> 0) / 2 ** 32;
  };
}

/** What one run says about one tag: the moments that have it, or those that do not. */
interface Lesson {
  family: string;
  hasTag: boolean;
  moments: Moment[];
  /** The number of events by which the tag should have been given. */
  dueAt?: number;
}

/** A label is about the launched program. Its helpers are no agents or browsers, but may be dev tools. */
function lessonsOf(tag: LearnedTag, run: PlayedRun): Lesson[] {
  const {
    recording: { label, family },
    examples,
  } = run;
  const momentsOf = (...roles: Example['role'][]) =>
    examples.flatMap(({ role, moments }) => (roles.includes(role) ? moments : []));
  const lesson = (hasTag: boolean, moments: Moment[]): Lesson[] =>
    moments.length > 0 ? [{ family, hasTag, moments }] : [];
  const [own, launcher] = [momentsOf('program'), momentsOf('launcher')];
  if (label === tag) {
    const dueAt = run.recording.toolResults?.[DUE_BY_CALL - 1];
    return [
      ...lesson(true, tellingMoments(run)).map((each) => ({ ...each, dueAt })),
      ...lesson(false, launcher),
    ];
  }
  if (tag !== 'dev tool')
    return [...lesson(false, own), ...lesson(false, momentsOf('launcher', 'wrapper', 'helper'))];
  return label === 'none' ? [...lesson(false, own), ...lesson(false, launcher)] : [];
}

const COMES_CLOSE: Record<LearnedTag, (moment: Moment) => boolean> = {
  agent: ({ afterTurn }) => afterTurn,
  browser: ({ connected }) => connected,
  'dev tool': () => true,
};

/** Splits `weight` equally among the lessons, and each lesson's part equally among its moments. */
function weighted(lessons: Lesson[], weight: number, keep: (moment: Moment) => boolean): Row[] {
  const kept = lessons
    .map(({ hasTag, moments }) => ({ hasTag, moments: moments.filter(keep) }))
    .filter(({ moments }) => moments.length > 0);
  return kept.flatMap(({ hasTag, moments }) =>
    moments.map(({ features }) => ({ features, hasTag, weight: weight / kept.length / moments.length })),
  );
}

function rowsOf(tag: LearnedTag, lessons: Lesson[]): Row[] {
  const [having, lacking] = [true, false].map((side) => lessons.filter(({ hasTag }) => hasTag === side)) as [
    Lesson[],
    Lesson[],
  ];
  return [
    ...weighted(having, 1, () => true),
    ...weighted(lacking, 1, COMES_CLOSE[tag]),
    ...weighted(lacking, EASY_WEIGHT, (moment) => !COMES_CLOSE[tag](moment)),
  ];
}

/** Families with the tag are drawn separately from the others, so that every tree sees some. */
function drawFamilies(lessons: Lesson[], random: () => number): Set<string> {
  const having = new Set(lessons.flatMap(({ hasTag, family }) => (hasTag ? family : [])));
  const others = new Set(lessons.flatMap(({ family }) => (having.has(family) ? [] : family)));
  const draw = (families: Set<string>): string[] =>
    [...families]
      .map((family) => ({ family, key: random() }))
      .sort((one, other) => one.key - other.key)
      .slice(0, Math.max(1, Math.floor(families.size * FAMILIES_SEEN)))
      .map(({ family }) => family);
  return new Set([...draw(having), ...draw(others)]);
}

function growForest(tag: LearnedTag, lessons: Lesson[], taught: Lesson[], random: () => number): Forest {
  const usable = FEATURES_FOR[tag].map((feature) => FEATURES.indexOf(feature));
  const grown = Array.from({ length: TREES[tag] }, () => {
    const seen = drawFamilies(lessons, random);
    return {
      seen,
      tree: growTree(
        rowsOf(tag, [...taught, ...lessons.filter(({ family }) => seen.has(family))]),
        usable,
        random,
      ),
    };
  });
  // A tag is given at a program's highest vote, so that is the vote to calibrate.
  const trials = lessons.flatMap(({ family, hasTag, moments, dueAt = Infinity }) => {
    const inTime = moments.filter(({ at }, index) => at <= dueAt || index === 0);
    const strangers = grown.flatMap(({ seen, tree }) => (seen.has(family) ? [] : [tree]));
    const vote = inTime.reduce((most, { features }) => Math.max(most, meanVote(strangers, features)), 0);
    return strangers.length > 0 ? { vote, hasTag } : [];
  });
  return { ...calibrate(trials), trees: grown.map(({ tree }) => tree) };
}

/** Every tree sees the user's `taught` runs, so they are left out of the calibration. */
export function train(runs: PlayedRun[], { taught = [] as PlayedRun[], seed = DEFAULT_SEED } = {}): Model {
  const random = seededRandom(seed);
  // Home-made agents are not trained on: their requests are as small as a job runner's.
  const known = runs.flatMap((run) => {
    if (run.recording.label !== 'agent') return run;
    return run.recording.homeMade ? [] : [run, play(asPlainAgent(run.recording))];
  });
  const forests = LEARNED_TAGS.map((tag) => {
    const lessons = (some: PlayedRun[]): Lesson[] => some.flatMap((run) => lessonsOf(tag, run));
    return [tag, growForest(tag, lessons(known), lessons(taught), random)];
  });
  return {
    version: MODEL_VERSION,
    features: FEATURES.map(({ name }) => name),
    forests: Object.fromEntries(forests),
  };
}
