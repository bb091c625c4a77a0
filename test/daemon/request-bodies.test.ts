import fc from 'fast-check';
import { expect, test } from 'vitest';
import { Refusal } from '../../src/control/protocol.js';
import { readBody } from '../../src/control/request.js';
import { policyBody } from '../../src/core/generations/requests.js';
import { logBody, whyBody } from '../../src/core/journal/requests.js';
import { runBody } from '../../src/daemon/requests.js';

const readRunRequest = (body) => readBody(runBody, body);

const RUN = { tag: 'agent', exe: '/bin/sh', argv: ['sh'], workspace: '/a', terminal: { fs: 1, device: 2 } };

test('a sound request is read whole, and nothing else is kept', () => {
  expect(readRunRequest({ ...RUN, uid: 0 })).toEqual(RUN);
});

test.each([
  { workspace: 'relative' },
  { workspace: '/a/../b' },
  { workspace: '/a/' },
  { workspace: '/a\0' },
  { workspace: '/\u0100' },
  { workspace: `/${'a'.repeat(1024)}` },
  { gitDirectory: '..' },
  { argv: Array(257).fill('') },
  { argv: [1] },
  { terminal: null },
  { terminal: { fs: -1, device: 0 } },
])('a run request is refused: case %#', (change) => {
  expect(() => readRunRequest({ ...RUN, ...change })).toThrow(Refusal);
});

test('a refusal names the field, or the limit that was passed', () => {
  expect(() => readRunRequest({ ...RUN, argv: [1] })).toThrow("the request's argv is malformed");
  expect(() => readRunRequest({ ...RUN, workspace: `/${'a'.repeat(1024)}` })).toThrow('at most 1020 bytes');
});

test('any JSON in any field is read or refused', () => {
  const sound = {
    ...RUN,
    gitDirectory: '/g',
    text: '',
    source: '',
    since: '2026-01-01',
    until: '2026-01-02',
    verdict: 'denied',
    rule: '',
    neighbourhood: 1,
  };
  const bodies = fc.dictionary(fc.constantFrom(...Object.keys(sound)), fc.jsonValue(), { maxKeys: 2 });
  fc.assert(
    fc.property(bodies, (change) => {
      for (const schema of [runBody, policyBody, logBody, whyBody]) {
        try {
          readBody(schema, { ...sound, ...change });
        } catch (error) {
          expect(error).toBeInstanceOf(Refusal);
        }
      }
    }),
    { seed: 1, numRuns: 2000 },
  );
});
