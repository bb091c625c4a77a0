import { test } from 'vitest';
import { SIGHTING_KINDS, STREAM, TRAIT } from '../../src/classifier/sighting.js';
import * as layout from '../../src/compile/match-layout.js';
import * as abi from '../../src/kernel/match-abi.js';
import { SIGHTING } from '../../src/kernel/sensor-abi.js';
import { type Claims, expectInC, HEADER_FILE, headerFile, offsets, snakeCase } from './in-c.js';

function constants(prefix: string, values: object): Claims {
  return Object.entries(values).flatMap(
    ([name, value]): Claims =>
      typeof value === 'number' ? [[prefix + snakeCase(name).toUpperCase(), value]] : [],
  );
}

test('the layouts of matches', () => {
  const structs = Object.entries({ ...abi.MATCH_STRUCTS, ...layout.MATCH_LAYOUTS });
  expectInC(
    [
      ...constants('', { ...abi, ...layout }),
      ...constants('FIELD_', { program: 0, script: 1, cgroup: 2 }),
      ...structs.flatMap(([struct, fields]) => offsets(struct, fields)),
    ],
    [HEADER_FILE, headerFile('lsm/match_abi.h')],
  );
});

test("the sensor's layout", () => {
  expectInC(
    [
      ...constants('SIGHTING_', Object.fromEntries(SIGHTING_KINDS.map((kind, index) => [kind, index]))),
      ...constants('STREAM_', STREAM),
      ...constants('TRAIT_', TRAIT),
      ...offsets('sighting', SIGHTING),
    ],
    [headerFile('sensor/abi.h')],
  );
});
