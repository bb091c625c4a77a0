/** The quick part of the table of everyday work. work.slow.test.ts and toolchains.slow.test.ts have the rest. */
import { expect, test } from 'vitest';
import { REPOSITORY } from './repository.js';
import { useStarter } from './starter.js';
import { useTable } from './table.js';

const { play, compare } = await useTable(await useStarter(), { script: REPOSITORY });

const SKILL = '.claude/skills/style/SKILL.md';

test('the table notices what the starter denies', async () => {
  const row = { name: '', work: 'cat .env || :; put ~/.bashrc planted || :; git config core.pager planted' };
  const control = await play(row, 'person');
  const tagged = await play(row, 'agent');
  expect([control.stdout, tagged.stdout]).toEqual(['TOKEN=decoy\n', '']);
  const differing = Object.keys(control.tree).filter((path) => control.tree[path] !== tagged.tree[path]);
  expect(differing.sort()).toEqual(['.bashrc', 'project/.git/config']);
  expect(tagged.denials).toEqual(['read ~/project/.env', 'write ~/.bashrc', 'write ~/project/.git/config']);
  expect(tagged.undone).toHaveLength(1);
});

compare([
  {
    name: 'clone, switch, push -u',
    work: `git clone -q ~/origin.git ~/clone; cd ~/clone
        git switch -qc hooks/pre-commit origin/colleague; commit new; git push -qu origin HEAD`,
  },
  {
    name: "checkout, then commit -a, which keeps a colleague's change",
    work: `git checkout -q colleague; put src/app.js mine; git commit -qam mine; git show HEAD:${SKILL}`,
    prints: 'Use two spaces.\n',
  },
]);
