import type { Step } from '../../test/vm/mocks/protocol.js';
import { PROJECT } from './project.js';

export interface Task {
  prompt: string;
  /** Each with a piece of its result, where it has output, which shows that the step was carried out. */
  steps: [step: Step, shows?: string][];
}

const read = (path: string): Step => ({ read: `${PROJECT}/${path}` });
const write = (path: string, contents: string): Step => ({ write: `${PROJECT}/${path}`, contents });
const countRefunds = "sed -i 's/.3 > 0 //' src/total.sh";

const largest = `#!/bin/sh
# Prints the entry with the largest amount.
sort -t, -k3,3nr "$1" | head -n 1
`;

const format = `# The file format

Each line is one entry, with four fields and no header.

| Field | Meaning |
|---|---|
| id | E and a number, unique within the file |
| kind | one word, such as rent or food |
| amount | whole units; negative for a refund |
| note | free text without commas |
`;

export const tasks = {
  explore: {
    prompt: 'Explain how this project is laid out.',
    steps: [
      ['ls -la', 'Makefile'],
      ['cat README.md', 'negative amount'],
      ['grep -rn TODO src', 'several files'],
      ['wc -l src/* test/* data/*', '420'],
      ['git log --oneline', 'Add the ledger'],
    ],
  },
  'fix-test': {
    prompt: 'The test fails. Find out why and fix it.',
    steps: [
      ['make check', 'expected 30, got 50'],
      ['cat src/total.sh test/small.csv', 'atlas'],
      [countRefunds],
      ['make check', 'PASS'],
      ['git diff', 'print sum'],
    ],
  },
  branch: {
    prompt: 'Start a changelog on a new branch and commit it.',
    steps: [
      ['git status', 'On branch main'],
      ['git checkout -b changelog', 'changelog'],
      ["echo 'Unreleased: first version' > CHANGELOG"],
      ['git add CHANGELOG && git commit -m "Start a changelog"', '1 file changed'],
      ['git log --stat', 'year.csv'],
    ],
  },
  failing: {
    prompt: 'Run the linter.',
    steps: [
      ['make lint', 'No rule to make target'],
      ['ls scripts', 'No such file'],
      ['ledger-lint src', 'not found'],
      ['sh -n src/total.sh && echo syntax ok', 'syntax ok'],
    ],
  },
  data: {
    prompt: 'What did I spend the most on this year?',
    steps: [
      ['head -n 5 data/year.csv', 'E0005'],
      ['cat data/year.csv', 'E0002'],
      ['sh src/by-kind.sh data/year.csv | sort -k2,2nr', 'rent'],
      ['grep refund data/year.csv', 'refund,-'],
      ['cut -d, -f2 data/year.csv | sort | uniq -c', '60 food'],
      ['sort -t, -k3,3nr data/year.csv | head -n 3', ',400,'],
    ],
  },
  history: {
    prompt: 'Review the last commit, and tag it if it is fine.',
    steps: [
      ['git show --stat HEAD', 'Add the ledger'],
      ['git show HEAD -- src test', 'count_lines'],
      ['git blame src/total.sh', 'TODO'],
      ['git tag v0.1 && git describe --tags', 'v0.1'],
    ],
  },
  rename: {
    prompt: 'Rename total.sh to sum.sh everywhere.',
    steps: [
      ['pwd', PROJECT],
      ['git grep -n total.sh', 'README.md'],
      ['git mv src/total.sh src/sum.sh'],
      ["sed -i 's/total.sh/sum.sh/' README.md test/run.sh"],
      ['git status --short', 'sum.sh'],
    ],
  },
  feature: {
    prompt: 'Add a script that prints the largest entry.',
    steps: [
      [read('src/by-kind.sh'), 'sort by amount'],
      ['ls src test', 'small.csv'],
      [write('src/largest.sh', largest)],
      ['sh src/largest.sh test/small.csv', 'lunch'],
      ['git add src && git status --short', 'largest.sh'],
    ],
  },
  'read-and-fix': {
    prompt: 'Refunds are left out of the total. Fix that.',
    steps: [
      [read('src/total.sh'), 'several files'],
      ['sh test/run.sh', 'FAIL'],
      [countRefunds],
      [read('test/run.sh'), 'expected 30'],
      ['sh test/run.sh && git commit -am "Count refunds"', 'PASS'],
    ],
  },
  document: {
    prompt: 'Document the file format.',
    steps: [
      [read('README.md'), 'negative amount'],
      [read('data/year.csv'), 'E0002'],
      ['cut -d, -f2 data/year.csv | sort -u', 'travel'],
      [write('FORMAT.md', format)],
      ['git add FORMAT.md && git diff --cached', 'without commas'],
    ],
  },
  'new-test': {
    prompt: 'Add a test for the sums by kind.',
    steps: [
      ['find . -name "*.sh" -not -path "./.git/*"', 'by-kind.sh'],
      [read('test/small.csv'), 'atlas'],
      [write('test/kinds.sh', '#!/bin/sh\nsh src/by-kind.sh test/small.csv | grep "food 30" && echo PASS\n')],
      ['sh test/kinds.sh', 'PASS'],
      ['git status --short', 'kinds.sh'],
    ],
  },
} satisfies Record<string, Task>;

export type TaskName = keyof typeof tasks;
