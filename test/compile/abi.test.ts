import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import * as layout from '../../src/compile/layout.js';
import * as abi from '../../src/kernel/abi.js';
import { LIMITS } from '../../src/policy/limits.js';
import { type Claims, expectInC, HEADER_FILE, offsets, snakeCase } from './in-c.js';

test('constants', () => {
  const inC: Record<string, string> = {
    CELL_BYTES: 'sizeof(struct cell)',
    PAGE_BYTES: 'PAGE_CELLS * sizeof(struct cell)',
    INFO_CELLS: 'sizeof(struct state_info) / sizeof(struct cell)',
  };
  const claims = Object.entries({ ...abi, ...layout }).flatMap(
    ([name, value]): Claims => (typeof value === 'number' ? [[inC[name] ?? name, value]] : []),
  );
  expect(claims.length).toBeGreaterThan(25);
  expectInC([...claims, ['MAX_LEASE_RANGES', LIMITS.portRangesPerName]]);
});

test('enums, with no member left out', () => {
  const forms = Object.entries(layout.ADDRESS_FORM).sort(([, one], [, other]) => one - other);
  const enums: Record<string, readonly string[]> = {
    LAYER: abi.LAYERS,
    CHANNEL: abi.CHANNELS,
    TARGET: abi.TARGET_KINDS,
    REASON: abi.REASONS,
    STORAGE: abi.STORAGES,
    SHORTAGE: abi.SHORTAGES,
    VERB: layout.KERNEL_VERBS,
    START: layout.STARTS,
    FORM: forms.map(([name]) => name),
  };
  const claims = Object.entries(enums).flatMap(([prefix, members]) =>
    members.map((member, index): Claims[0] => [`${prefix}_${snakeCase(member).toUpperCase()}`, index]),
  );
  expectInC(claims);
  const declared = readFileSync(HEADER_FILE, 'utf8').match(/(?<=^\t)[A-Z]+_\w+(?=,)/gm);
  expect(declared?.toSorted()).toEqual(claims.map(([name]) => name).toSorted());
});

test('sizes and offsets', () => {
  expectInC([
    ...Object.entries(abi.STRUCTS).flatMap(([struct, fields]) => offsets(struct, fields)),
    ...offsets('table_header', layout.HEADER),
  ]);
});

test('structs that are written as a plain run of words', () => {
  const run = (struct: string, width: number, ...fields: string[]) =>
    offsets(struct, Object.fromEntries([...fields, 'size'].map((field, index) => [field, index * width])));
  expectInC([
    ...run('cell', 4, 'owner', 'next'),
    ...run('feed', 8, 'include', 'except'),
    ...run('state_info', 8, 'include', 'except', 'may_include', 'may_except', 'progress', 'reserved'),
    ...run('binding_key', 4, 'generation', 'neighbourhood'),
    ...run('binding', 8, 'enforced', 'audited'),
    ...run('mount_range', 4, 'first', 'count'),
    ...run('placement', abi.STRUCTS.prefix.size, 'root', 'point'),
    ...run('asker', 4, 'neighbourhood', 'pid'),
    ...offsets('lease_key', { generation: 0, tree: 4, address: 8, size: 24 }),
    ...offsets('settings', { host_mounts: 0, host_network: 4, resolver_port: 8 }),
  ]);
});
