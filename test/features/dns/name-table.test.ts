import { expect, test } from 'vitest';
import {
  CELL_BYTES,
  LEASE_RANGE,
  MAX_NAME_PROBES,
  NAME_PRIME,
  NAME_SLOT,
  PAGE_BYTES,
} from '../../../src/abi/generated.js';
import { NameIndex } from '../../../src/compile/name-index.js';
import { buildNameTable } from '../../../src/kernel/name-table.js';

/** As the kernel does it, in whole 64-bit numbers. */
function firstPortOf(table: Buffer, name: string): number | undefined {
  const digestWith = (key: number) =>
    Number(
      [...Buffer.from(name)].reduceRight(
        (sum, byte) => (sum * BigInt(key) + BigInt(byte)) % BigInt(NAME_PRIME),
        1n,
      ),
    );
  const [one, other] = [digestWith(table.readUInt32LE(8)), digestWith(table.readUInt32LE(12))];
  for (let probe = 0; probe < MAX_NAME_PROBES; probe++) {
    const slot = PAGE_BYTES + ((one % table.readUInt32LE(4)) + probe) * NAME_SLOT.sizeof;
    const lease = table.readUInt32LE(slot + NAME_SLOT.lease) * CELL_BYTES;
    if (!lease) break;
    if (table.readUInt32LE(slot) === one && table.readUInt32LE(slot + 4) === other)
      return table.readUInt16LE(lease + LEASE_RANGE.first_port);
  }
  return undefined;
}

test('each of 10,000 names is found with its own ports, and no other is', () => {
  const index = new NameIndex();
  const listed = Array.from({ length: 10_000 }, (_, number) => ({
    name: `n${number}.example`,
    port: 1 + (number % 100),
  }));
  for (const { name, port } of listed)
    index.add(
      { kind: 'name', name, beneath: true, ports: { first: port, last: port }, text: name },
      { include: 0n, except: 1n },
    );
  const table = buildNameTable(7, index);
  expect(listed.filter(({ name, port }) => firstPortOf(table, `*.${name}`) !== port)).toEqual([]);
  expect(listed.filter(({ name }) => firstPortOf(table, name) !== undefined)).toEqual([]);
});
