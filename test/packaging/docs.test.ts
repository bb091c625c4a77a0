import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { expect, test } from 'vitest';
import { COMMAND_REFERENCE, commandReference } from '../../packaging/command-reference.js';
import { commandTree } from '../../packaging/command-tree.js';
import '../../src/cli/commands.js';
import { program } from '../../src/cli/program.js';

const ROOT = fileURLToPath(new URL('../..', import.meta.url));
const DOCS = readdirSync(join(ROOT, 'docs'), { recursive: true, encoding: 'utf8' })
  .filter((name) => name.endsWith('.md'))
  .map((name) => join('docs', name));

/** A page without its fenced blocks, where `#` starts no heading. */
const proseOf = (path: string) => readFileSync(path, 'utf8').replace(/^```[\s\S]*?^```/gm, '');

/** As GitHub makes them from headings. */
function anchorsOf(path: string): string[] {
  return [...proseOf(path).matchAll(/^#+ (.+)/gm)].map(([, heading = '']) =>
    heading
      .toLowerCase()
      .replace(/[^\p{L}\p{N} _-]/gu, '')
      .replaceAll(' ', '-'),
  );
}

function relativeLinksOf(page: string): string[] {
  const text = proseOf(join(ROOT, page)).replace(/`.*?`/g, '');
  return [...text.matchAll(/\]\((?![a-z]+:)(.+?)\)/g)].map(([, link = '']) => link);
}

function resolves(page: string, link: string): boolean {
  const [file, anchor] = link.split('#');
  const target = file ? join(ROOT, dirname(page), file) : join(ROOT, page);
  return existsSync(target) && (anchor === undefined || anchorsOf(target).includes(anchor));
}

test('the command reference is what `npm run docs` writes', () => {
  expect(readFileSync(COMMAND_REFERENCE, 'utf8')).toBe(commandReference(commandTree(program)));
});

test.each(['README.md', 'CHANGELOG.md', 'CONTRIBUTING.md', ...DOCS])('every link in %s resolves', (page) => {
  expect(relativeLinksOf(page).filter((link) => !resolves(page, link))).toEqual([]);
});

test('a link to a missing file or heading does not resolve', () => {
  const links = ['docs/README.md#guides', 'docs/missing.md', 'docs/README.md#missing', '#missing'];
  expect(links.map((link) => resolves('README.md', link))).toEqual([true, false, false, false]);
});

test('the index links to every page', () => {
  const linked = relativeLinksOf('docs/README.md').map((link) => join('docs', link));
  expect(DOCS.filter((page) => !linked.includes(page))).toEqual(['docs/README.md']);
});
