import { expect, test } from 'vitest';
import { parseAddress } from '../../../src/base/address.js';
import {
  MAX_ADDRESSES_PER_USER,
  MAX_NAMES_PER_ADDRESS,
  mayBeOpenedByName,
  NameBook,
} from '../../../src/core/addresses/name-book.js';

const opens = (address: string) => mayBeOpenedByName(parseAddress(address) as number[]);

test('a name opens no loopback, link-local or unspecified address, in any form', () => {
  const closed = ['127.0.0.1', '127.9.9.9', '::1', '169.254.169.254', 'fe80::1', '0.0.0.0', '::'];
  const mapped = ['::ffff:127.0.0.1', '::ffff:169.254.169.254', '::ffff:0.0.0.0'];
  expect([...closed, ...mapped].filter(opens)).toEqual([]);
  expect(['198.51.100.1', '2001:db8::1', '10.0.0.1'].map(opens)).toEqual([true, true, true]);
});

test("a user with too many addresses loses the least recently resolved, and nobody else's", () => {
  const closed: number[][] = [];
  const book = new NameBook(({ address, names }) => names.length === 0 && closed.push(address));
  const address = (index: number) => [10, 0, index >> 8, index & 0xff];
  book.add(2, 1001, address(1), 'other.example', 100);
  for (let index = 0; index < MAX_ADDRESSES_PER_USER; index++)
    book.add(1, 1000, address(index), 'a.example', 100);
  book.add(1, 1000, address(0), 'a.example', 100);
  expect(closed).toEqual([]);

  book.add(1, 1000, address(MAX_ADDRESSES_PER_USER), 'a.example', 100);
  expect(closed).toEqual([address(1)]);
  expect(book.namesOf(1, 1000, address(1))).toEqual([]);
  expect(book.namesOf(2, 1001, address(1))).toEqual(['other.example']);
});

test('an address keeps its most recent names, and a shorter TTL cuts no lease short', () => {
  const book = new NameBook();
  const names = Array.from({ length: MAX_NAMES_PER_ADDRESS + 1 }, (_, index) => `n${index}.example`);
  for (const name of names) book.add(1, 1000, [10, 0, 0, 1], name, 100);
  expect(book.namesOf(1, 1000, [10, 0, 0, 1])).toEqual(names.slice(1).reverse());

  book.add(1, 1000, [10, 0, 0, 1], 'n1.example', 50);
  expect(book.all()[0]?.names.at(-1)).toEqual({ name: 'n1.example', expires: 100 });
});
