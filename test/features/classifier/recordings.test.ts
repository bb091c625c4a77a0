import { existsSync, readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { trainModel } from '../../../src/cli/tags/classifier.js';
import { confidences } from '../../../src/features/classifier/model.js';
import { BUILT_IN_MODEL, parseModel } from '../../../src/features/classifier/model-file.js';
import { decodeRecordings, encodeRecording } from '../../../src/features/classifier/recording.js';
import { play } from '../../../src/features/classifier/training/examples.js';
import { enterScratch, outcomeOf } from '../../cli/policy-commands.js';

/** Three turns of a small loop, in format 1: connect, traffic, then fork, exec and exit. */
const turn = (index: number) =>
  `[5,2,1,${300 * index},${290 * index}],[0,${index + 2},2,1,0],[1,${index + 2},7,2,3,30,12,1,131,131,0],[2,${index + 2},0]`;
const LOOP = `{"version":1,"label":"agent","program":"loop","run":"first","command":"loop","family":"loop","events":[[0,2,1,1,0],[1,2,0,1,2,20,12,131,131,131,0],[4,2,1,1],${[1, 2, 3].map(turn)}]}`;

const trainOn = (text: string) => {
  enterScratch({ 'mine.jsonl': text });
  return outcomeOf(async () => trainModel(['mine.jsonl'], { output: 'model.json' }));
};

test('a recording of format 1 is read and written unchanged', () => {
  const [recording] = decodeRecordings(LOOP, 'file');
  expect(recording.events[3]).toMatchObject({ kind: 'traffic', pid: 2, sent: 300, received: 290 });
  expect(encodeRecording(recording, 1)).toBe(LOOP);
});

test('a byte order mark, CRLF and blank lines make no difference', () => {
  expect(decodeRecordings(`\uFEFF${LOOP}\r\n\r\n${LOOP}`, 'file')).toEqual(
    decodeRecordings(`${LOOP}\n${LOOP}\n`, 'file'),
  );
});

test('retraining teaches the model a program that it missed', async () => {
  const { moments } = play(decodeRecordings(LOOP, 'file')[0]).examples.find(({ role }) => role === 'program');
  const confidenceBy = (file: string | URL) =>
    confidences(parseModel(readFileSync(file, 'utf8')), moments.at(-1).features).agent;
  expect(await trainOn(`${LOOP}\n`.repeat(3))).toMatchObject({
    code: 0,
    stdout: expect.stringContaining('3 of yours'),
  });
  expect(confidenceBy(BUILT_IN_MODEL)).toBeLessThan(0.5);
  expect(confidenceBy('model.json')).toBeGreaterThanOrEqual(0.9);
});

test.each([
  ['mine.jsonl holds no recording', ''],
  ['mine.jsonl:2: it is not JSON', `${LOOP}\n${LOOP.slice(0, 50)}`],
  ['mine.jsonl:1: it is not a recording', '[]'],
  ['cannot read version 2', LOOP.replace('"version":1', '"version":2')],
  ['its label must be one of', LOOP.replace('"agent"', '"robot"')],
  ['an event is malformed', LOOP.replace('[4,2,1,1]', '[4,2,"1",1]')],
])('bad recordings are refused with "%s", and no model is written', async (message, text) => {
  expect(await trainOn(text)).toMatchObject({ code: 2, stderr: expect.stringContaining(message) });
  expect(existsSync('model.json')).toBe(false);
});
