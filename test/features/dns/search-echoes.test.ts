import { expect, test } from 'vitest';
import { ECHO_MS, nameAskedInPod, SearchEchoes } from '../../../src/core/addresses/search-echoes.js';

const DOMAINS = ['example', 'lan.example', 'home.test'];

function news(...refusals: [name: string, time?: number, asker?: string][]): string[] {
  const echoes = new SearchEchoes();
  return refusals
    .filter(([name, time = 0, asker = 'one']) => !echoes.isEcho(asker, name, DOMAINS, time))
    .map(([name]) => name);
}

test('only the first form of a name is news, whichever the library tries first', () => {
  expect(news(['evil.example'], ['evil.example.example'], ['evil.example.lan.example'])).toEqual([
    'evil.example',
  ]);
  expect(news(['wiki.lan.example'], ['wiki.home.test'], ['wiki'])).toEqual(['wiki.lan.example']);
});

test('a repeat, another name, another asker and a later try are all news', () => {
  expect(news(['wiki'], ['wiki'], ['mail.home.test'])).toHaveLength(3);
  expect(news(['wiki'], ['wiki.home.test', 0, 'other'])).toHaveLength(2);
  expect(news(['wiki'], ['wiki.home.test', ECHO_MS])).toHaveLength(2);
});

test.each([
  ['evil.example.shop.svc.cluster.local', 'evil.example'],
  ['evil.example.cluster.local', 'evil.example'],
  ['db.other.svc.cluster.local.shop.svc.cluster.local', 'db.other.svc.cluster.local'],
  ['db.other.svc.cluster.local', 'db.other.svc.cluster.local'],
  ['db.shop.svc.cluster.local', 'db.shop.svc.cluster.local'],
  ['evil.example', 'evil.example'],
])("a pod's try of %s is logged as %s", (name, asked) => {
  expect(nameAskedInPod(name, ['shop.svc.cluster.local', 'svc.cluster.local', 'cluster.local'])).toBe(asked);
});
