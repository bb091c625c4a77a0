import { existsSync, readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { trainModel } from '../../../src/cli/tags/classifier.js';
import { featuresOf, snapshotOf } from '../../../src/features/classifier/features.js';
import { confidences, type Model } from '../../../src/features/classifier/model.js';
import { BUILT_IN_MODEL, parseModel } from '../../../src/features/classifier/model-file.js';
import {
  decodeRecordings,
  encodeRecording,
  type Snapshot,
} from '../../../src/features/classifier/recording.js';
import { Tracker } from '../../../src/features/classifier/tracker.js';
import { momentsOf, play } from '../../../src/features/classifier/training/play.js';
import { DEFAULT_THRESHOLDS } from '../../../src/policy/read/load.js';
import { enterScratch, outcomeOf } from '../../cli/policy-commands.js';
import { loop, Story } from './events.js';

/** Three turns of a small loop, in format 1: connect, traffic, then fork, exec and exit. */
const turn = (index: number) =>
  `[5,2,1,${300 * index},${290 * index}],[0,${index + 2},2,1,0],[1,${index + 2},7,2,3,30,12,1,131,131,0],[2,${index + 2},0]`;
const LOOP = `{"version":1,"label":"agent","program":"loop","run":"first","command":"loop","family":"loop","events":[[0,2,1,1,0],[1,2,0,1,2,20,12,131,131,131,0],[4,2,1,1],${[1, 2, 3].map(turn)}]}`;

const trainOn = (text: string) => {
  enterScratch({ 'mine.jsonl': text });
  return outcomeOf(async () => trainModel(['mine.jsonl'], { output: 'model.json' }));
};

test('a recording of format 1 is the same run once it is written in format 2', () => {
  const [recording] = decodeRecordings(LOOP, 'file');
  expect(recording.events[2]).toMatchObject({ kind: 'request', pid: 2, request: 300, reply: 290 });
  const written = encodeRecording(recording, 1);
  const [again] = decodeRecordings(written, 'file');
  expect(play(again).programs).toEqual(play(recording).programs);
  expect(encodeRecording(again, 1)).toBe(written);
});

test('a byte order mark, CRLF and blank lines make no difference', () => {
  expect(decodeRecordings(`\uFEFF${LOOP}\r\n\r\n${LOOP}`, 'file')).toEqual(
    decodeRecordings(`${LOOP}\n${LOOP}\n`, 'file'),
  );
});

/** What `untag --example` writes of a program whose requests grew with each command's output. */
const untagged = (snapshot: Snapshot) =>
  JSON.stringify({ version: 2, label: 'none', family: 'mine', events: [], snapshots: [snapshot] });

test('retraining teaches the model a program that it missed, and one that it took for an agent', async () => {
  let mistaken: Snapshot | undefined;
  const builtIn = parseModel(readFileSync(BUILT_IN_MODEL, 'utf8'));
  const tracker = new Tracker((behaviour) => {
    if (confidences(builtIn, featuresOf(behaviour)).agent >= DEFAULT_THRESHOLDS.agent)
      mistaken ??= snapshotOf(behaviour);
  });
  for (const event of loop([2000, 2600, 3300]).events) tracker.add(event);
  const text = `${LOOP}\n${untagged(mistaken)}\n`;
  const confidencesBy = (model: Model) =>
    decodeRecordings(text, 'file').map(
      (each) => confidences(model, momentsOf(play(each), 'program').at(-1).features).agent,
    );

  expect(await trainOn(text)).toMatchObject({ code: 0, stdout: expect.stringContaining('2 of yours') });
  expect(confidencesBy(builtIn).map((each) => each >= DEFAULT_THRESHOLDS.agent)).toEqual([false, true]);
  expect(
    confidencesBy(parseModel(readFileSync('model.json', 'utf8'))).map(
      (each) => each >= DEFAULT_THRESHOLDS.agent,
    ),
  ).toEqual([true, false]);
}, 60_000);

test.each([
  ['mine.jsonl holds no recording', ''],
  ['mine.jsonl:2: it is not JSON', `${LOOP}\n${LOOP.slice(0, 50)}`],
  ['mine.jsonl:1: it is not a recording', '[]'],
  ['cannot read version 3', LOOP.replace('"version":1', '"version":3')],
  ['a snapshot is malformed', untagged({ requests: 'many' } as never)],
  ['its label must be one of', LOOP.replace('"agent"', '"robot"')],
  ['an event is malformed', LOOP.replace('[4,2,1,1]', '[4,2,"1",1]')],
])('bad recordings are refused with "%s", and no model is written', async (message, text) => {
  expect(await trainOn(text)).toMatchObject({ code: 2, stderr: expect.stringContaining(message) });
  expect(existsSync('model.json')).toBe(false);
});

test('a recording does not hold the length of what was typed', () => {
  const after = (typed: number) => {
    const { events } = new Story()
      .request(900, { inputPosition: 50 })
      .request(1500, { inputPosition: 50 + typed });
    return encodeRecording({ label: 'none', program: '', run: '', command: '', family: '', events }, 1);
  };
  expect(after(9)).toBe(after(30));
  expect(after(9)).not.toBe(after(0));
});
