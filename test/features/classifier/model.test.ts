import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { confidences } from '../../../src/features/classifier/model.js';
import { BUILT_IN_MODEL, parseModel } from '../../../src/features/classifier/model-file.js';
import { OUTCOMES, type Recording } from '../../../src/features/classifier/recording.js';
import { Tracker } from '../../../src/features/classifier/tracker.js';
import { calibrate } from '../../../src/features/classifier/training/calibration.js';
import { examplesOf, readBuiltInExamples } from '../../../src/features/classifier/training/examples.js';
import { play } from '../../../src/features/classifier/training/play.js';
import { train } from '../../../src/features/classifier/training/train.js';
import { judge, type Verdict } from '../../../src/features/classifier/verdict.js';
import { DEFAULT_THRESHOLDS } from '../../../src/policy/read/load.js';
import { readCorpus } from '../../../training/corpus.js';

const text = readFileSync(BUILT_IN_MODEL, 'utf8');
const model = parseModel(text);
const corpus = readCorpus();
const runs = corpus.map(play);

test('the corpus gives the examples that ship, and they give the model that ships', () => {
  const { examples } = readBuiltInExamples();
  expect(JSON.stringify(runs.flatMap(examplesOf)) === JSON.stringify(examples)).toBe(true);
  expect(train(examples)).toEqual(model);
}, 60_000);

test('the corpus holds eight families of real agents, three of browsers and 500 runs of other programs', () => {
  const families = (label: string) =>
    new Set(corpus.flatMap((each) => (each.label === label && !each.homeMade ? each.family : []))).size;
  expect(families('agent')).toBeGreaterThanOrEqual(8);
  expect(families('browser')).toBeGreaterThanOrEqual(3);
  expect(corpus.filter(({ label }) => label !== 'agent').length).toBeGreaterThanOrEqual(500);
});

test("no name, time or reply's size changes a confidence", () => {
  const judged = (recording: Recording) =>
    play(recording).programs.flatMap(({ moments }) =>
      moments.map(({ features }) => confidences(model, features)),
    );
  for (const recording of corpus.filter((_, index) => index % 20 === 0)) {
    const events = recording.events.map((each, index) => ({ ...each, time: index ** 2, reply: 77 }));
    expect(judged({ ...recording, program: 'x', run: 'x', command: 'x', family: 'x', events })).toEqual(
      judged(recording),
    );
  }
});

test('the four confidences add up to 1', () => {
  for (const { features } of runs.flatMap(({ programs }) => programs[0]?.moments[0] ?? [])) {
    const all = OUTCOMES.map((outcome) => confidences(model, features)[outcome]);
    expect(all.reduce((sum, each) => sum + each)).toBeCloseTo(1);
    expect(Math.min(...all)).toBeGreaterThanOrEqual(0);
  }
});

test("an agent's verdict names its traffic as evidence", () => {
  const verdicts: Verdict[] = [];
  const tracker = new Tracker((behaviour) => {
    const verdict = judge(
      model,
      behaviour,
      (tag, confidence) => tag === 'agent' && confidence >= DEFAULT_THRESHOLDS.agent,
    );
    if (verdict) verdicts.push(verdict);
  });
  for (const event of corpus.find(({ program }) => program === 'claude')?.events ?? []) tracker.add(event);
  expect(verdicts[0]?.evidence.join()).toMatch(/requests in a row that grew.*: [2-4]/);
});

test('calibration gives the share of votes that were right, and nothing for votes that mislead', () => {
  const trials = (vote: number, having: number) =>
    Array.from({ length: 100 }, (_, index) => ({ vote, hasTag: index < having }));
  const { slope, middle } = calibrate([...trials(0.2, 10), ...trials(0.8, 70)]);
  expect(1 / (1 + Math.exp(-slope * (0.8 - middle)))).toBeCloseTo(0.7, 2);
  expect(calibrate([...trials(0.2, 70), ...trials(0.8, 10)]).middle).toBeGreaterThan(1);
});

test.each([
  ['not JSON', text.slice(0, 1000)],
  ['no model', 'null'],
  ['another release', text.replace('"version":1', '"version":2')],
  ['another release', text.replace('"connections"', '"colour"')],
  ['"browser" is damaged', text.replace(/"slope":[\d.]+/, '"slope":"steep"')],
  ['"browser" is damaged', text.replace(/"trees":\[/, '"trees":[[0.5,999,1,[0],[1]],')],
  [
    '"browser" is damaged',
    text.replace(/"trees":\[/, `"trees":[${'[0.5,0,1,[0],'.repeat(40)}[1]${']'.repeat(40)},`),
  ],
  ['larger than', ' '.repeat(9 << 20)],
])('a model is refused as %s', (reason, damaged) => {
  expect(() => parseModel(damaged)).toThrow(reason);
});
