import { execFileSync } from 'node:child_process';
import { setTimeout } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { LinkFinder, MAX_LINKS_PER_USER } from '../../../src/core/survey/link-finder.js';
import { parseEntry } from '../../../src/policy/read/entry.js';
import { CLOCK_LAG_MS } from '../../../src/sys/change-times.js';
import { scratch } from '../../sys/scratch.js';

/** Each link as "NAME -> TARGET", from a home that the script fills. */
function linksUnder(pattern: string, script: string): string[] {
  const home = scratch(`chmod 777 .; ${script}`);
  const finder = new LinkFinder([home]);
  for (const entry of parseEntry(pattern)) if (entry.kind === 'path') finder.visit(entry);
  return finder.found().map(({ path, target }) => `${path} -> ${target}`.replaceAll(home, '~'));
}

test.each([
  ['a listed name', '~/.bashrc', 'ln -s dots/rc .bashrc; ln -s dots/x .other', ['~/.bashrc -> ~/dots/rc']],
  ['each hop', '~/a', 'ln -s b a; ln -s c b', ['~/a -> ~/b', '~/a -> ~/c']],
  ['a directory on the way', '~/.config/gh', 'mkdir dots; ln -s dots .config', ['~/.config -> ~/dots']],
  ['an entry of a listed directory', '~/.ssh', 'mkdir .ssh; ln -s ../key .ssh/id', ['~/.ssh/id -> ~/key']],
  ['a name that a wildcard matches', '~/.env.*', 'ln -s real .env.local', ['~/.env.local -> ~/real']],
  ['a loop', '~/a', 'ln -s a a', ['~/a -> ~/a']],
])('follows %s', (_, pattern, script, links) => {
  expect(linksUnder(pattern, script)).toEqual(links);
});

test.each(['/dev/null', '/proc/self/environ', '/', '.'])("a user's link to %s limits nobody", (target) => {
  expect(linksUnder('~/.bashrc', `ln -s ${target} .bashrc`)).toEqual([]);
});

test("past a user's quota of links, one directory stands for the other targets", () => {
  const script = `mkdir .ssh; ln -s -t .ssh ../keys/{0..${MAX_LINKS_PER_USER + 9}}`;
  const links = linksUnder('~/.ssh', script);
  expect(links).toHaveLength(MAX_LINKS_PER_USER + 1);
  expect(links).toContain('~/keys -> ~/keys');
});

test.each([
  ['a new link', '~/.config/gh/hosts', 'ln -s ../../x .config/gh/hosts'],
  ['a link in a listed directory', '~/.config/gh', 'ln -s ../../x .config/gh/other'],
  ['a link that is pointed elsewhere', '~/link', 'ln -sfn elsewhere link'],
  ['a link on the way to a target', '~/link', 'mkdir other; ln -sfn ../../other dots/far/via'],
])('a look stays current until there is %s', async (_, pattern, change) => {
  const home = scratch(
    'mkdir -p .config/gh dots/far/real; ln -s real dots/far/via; ln -s dots/far/via/rc link',
  );
  await setTimeout(2 * CLOCK_LAG_MS);
  const finder = new LinkFinder([home]);
  for (const entry of parseEntry(pattern)) if (entry.kind === 'path') finder.visit(entry);
  execFileSync('touch', ['dots/unrelated'], { cwd: home });
  expect(finder.isCurrent()).toBe(true);
  execFileSync('sh', ['-c', change], { cwd: home });
  expect(finder.isCurrent()).toBe(false);
});
