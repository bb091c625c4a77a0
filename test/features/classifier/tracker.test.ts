import { expect, test } from 'vitest';
import { CONTENT, TRAIT } from '../../../src/abi/generated.js';
import { loop, PID, Story } from './events.js';

const GREW = 'requests in a row that grew';

test.each([
  ['growing requests', [2000, 2600, 3300], 2],
  ['a smaller request, which starts again', [2000, 2600, 2300], 0],
  ['a title asked for in between', [20_000, 900, 20_600, 21_300], 2],
  ['headers that are sent only once', [8000, 7900, 8500], 2],
  ['a conversation after one large upload', [900_000, 2000, 2600, 3300], 2],
  ['polls', [400, 400, 401, 400], 0],
])('the steps of a conversation, with %s', (_, requests, steps) => {
  expect(loop(requests).features()[GREW]).toBe(steps);
});

test('a handshake is no part of a conversation, but a small request on each new connection is', () => {
  const opening = { traits: TRAIT.newConnection };
  const [secure, plain] = [new Story(), new Story()];
  for (const size of [900, 1300, 1800]) secure.request(500 + size / 10, opening).request(size);
  for (const size of [900, 1300, 600, 1800]) plain.request(size, opening);
  expect([secure.features()[GREW], plain.features()[GREW]]).toEqual([2, 1]);
});

test("a conversation holds each command's output, and a report of the latest output does not", () => {
  const withOutputs = (requests: number[]) =>
    new Story()
      .request(requests[0])
      .command(500)
      .request(requests[1])
      .command(900)
      .request(requests[2])
      .features();
  expect(withOutputs([1000, 1750, 2900])[`${GREW} by more than a tool's output`]).toBe(2);
  expect(withOutputs([1000, 1500, 1900])).toMatchObject({
    [GREW]: 2,
    [`${GREW} by more than a tool's output`]: 0,
  });
});

test("a client's one request counts for its parent, and running the client is no action", () => {
  const chat = new Story().command(0, [517, 1000]).command(0, [517, 1500]).command(0, [517, 2000]);
  expect(chat.features()).toMatchObject({ [GREW]: 2, [`${GREW} after it started a program`]: 0 });
  expect(new Story().command(0, [1000, 1500, 2000, 2500]).features().requests).toBe(0);
});

test('reading a file is an action and reading a reply is none, and input is noticed', () => {
  const story = new Story()
    .request(1000)
    .request(1500, { read: 800, received: 800, written: 1500, inputPosition: 9 })
    .request(2500, { read: 2300, received: 1600, written: 4000, inputPosition: 9 });
  expect(story.features()).toMatchObject({
    [`${GREW} after it read a file or a pipe`]: 1,
    [`${GREW} with no text from a person`]: 1,
  });
});

test('a program that is reported late joins its parent, which is credited with its files', () => {
  const story = new Story()
    .add('exec', 9, { parent: PID, traits: TRAIT.late })
    .add('create', 9, { contents: 1 << CONTENT.compiled, traits: TRAIT.beneath });
  expect(story.features()).toMatchObject({
    'programs started': 1,
    'compiled files created by it or beneath it': 1,
    'files that it created itself': 0,
  });
});

test('a fork that outlives its parent is a program of its own', () => {
  const story = new Story().add('fork', 3, { parent: PID }).add('exit', PID);
  for (const request of [1000, 1500]) story.add('request', 3, { request });
  expect(story.features(3)[GREW]).toBe(1);
});
