import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { confidences } from '../../../src/features/classifier/model.js';
import { BUILT_IN_MODEL, parseModel } from '../../../src/features/classifier/model-file.js';
import { OUTCOMES } from '../../../src/features/classifier/recording.js';
import { Tracker } from '../../../src/features/classifier/tracker.js';
import { calibrate } from '../../../src/features/classifier/training/calibration.js';
import { readCorpus } from '../../../src/features/classifier/training/corpus.js';
import { play } from '../../../src/features/classifier/training/examples.js';
import { train } from '../../../src/features/classifier/training/train.js';
import { judge, type Verdict } from '../../../src/features/classifier/verdict.js';

const text = readFileSync(BUILT_IN_MODEL, 'utf8');
const model = parseModel(text);
const corpus = readCorpus();
const runs = corpus.map(play);

test('training on the corpus gives the model that ships', () => {
  expect(train(runs)).toEqual(model);
});

test('the corpus holds six families of real agents, three of browsers and twenty of other programs', () => {
  const families = (...labels: string[]) =>
    new Set(
      corpus.flatMap(({ label, family, homeMade }) => (labels.includes(label) && !homeMade ? family : [])),
    ).size;
  expect(families('agent')).toBeGreaterThanOrEqual(6);
  expect(families('browser')).toBeGreaterThanOrEqual(3);
  expect(families('dev tool', 'none')).toBeGreaterThanOrEqual(20);
});

test('no name and no time changes a feature', () => {
  for (const recording of corpus.slice(0, 40)) {
    const events = recording.events.map((each, index) => ({ ...each, time: index ** 2 }));
    const disguised = { ...recording, program: 'x', run: 'x', command: 'x', family: 'x', events };
    expect(play(disguised).examples).toEqual(play(recording).examples);
  }
});

test('the four confidences add up to 1', () => {
  for (const { features } of runs.flatMap(({ examples }) => examples[0]?.moments ?? [])) {
    const all = OUTCOMES.map((outcome) => confidences(model, features)[outcome]);
    expect(all.reduce((sum, each) => sum + each)).toBeCloseTo(1);
    expect(Math.min(...all)).toBeGreaterThanOrEqual(0);
  }
});

test("an agent's verdict names its traffic as evidence", () => {
  const verdicts: Verdict[] = [];
  const tracker = new Tracker((behaviour) => {
    const verdict = judge(model, behaviour, (tag, confidence) => tag === 'agent' && confidence >= 0.9);
    if (verdict) verdicts.push(verdict);
  });
  for (const event of corpus.find(({ program }) => program === 'claude')?.events ?? []) tracker.add(event);
  expect(verdicts[0]?.evidence.join()).toMatch(/(request|sent).*: \d+ kB/);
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
