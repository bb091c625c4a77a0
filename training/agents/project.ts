/** The small git project that every agent works on. Its test fails, because `total.sh` skips refunds. */
import type { Guest } from '../../test/vm/harness/guest.js';

export const USER = 'dev';
export const PROJECT = '/home/dev/ledger';

const kinds = ['rent', 'food', 'travel', 'books', 'tools', 'power', 'refund'];

function entry(index: number): string {
  const kind = kinds[(index * 5) % kinds.length];
  const amount = (((index * 7919) % 400) + 1) * (kind === 'refund' ? -1 : 1);
  return `E${String(index).padStart(4, '0')},${kind},${amount},receipt ${(index * 104729) % 99991}\n`;
}

const files = {
  'README.md': `# ledger

Adds up the amounts in a CSV file of expenses.

    sh src/total.sh data/year.csv     # the sum
    sh src/by-kind.sh data/year.csv   # the sum of each kind
    make check                        # the tests

A line is: id, kind, amount, note. A refund has a negative amount.
`,
  'AGENTS.md': 'Use POSIX sh and awk. Run `make check` before you commit.\n',
  '.gitignore': 'out/\n.crush/\n',
  Makefile: `report: out/report.txt

out/report.txt: data/year.csv src/by-kind.sh
\tmkdir -p out
\tsh src/by-kind.sh $< >$@

out/count.o: src/count.c
\tmkdir -p out
\tcc -c -o $@ $<

check:
\tsh test/run.sh

clean:
\trm -rf out
`,
  'src/total.sh': `#!/bin/sh
# TODO: accept several files
awk -F, '$3 > 0 { sum += $3 } END { print sum }' "$1"
`,
  'src/by-kind.sh': `#!/bin/sh
# TODO: sort by amount
awk -F, '{ sum[$2] += $3 } END { for (kind in sum) print kind, sum[kind] }' "$1" | sort
`,
  'src/count.c': `int count_lines(const char *text)
{
\tint lines = 0;
\tfor (; *text; text++)
\t\tlines += *text == '\\n';
\treturn lines;
}
`,
  'test/small.csv': 'E1,food,30,lunch\nE2,books,20,atlas\nE3,refund,-20,atlas\n',
  'test/run.sh': `#!/bin/sh
total=$(sh src/total.sh test/small.csv)
if [ "$total" != 30 ]; then
  echo "FAIL: expected 30, got $total" >&2
  exit 1
fi
echo "PASS: total"
`,
  'data/year.csv': Array.from({ length: 420 }, (_, index) => entry(index + 1)).join(''),
};

export async function createProject(guest: Guest, dir = PROJECT): Promise<void> {
  await guest.must(['rm', '-rf', dir]);
  for (const [path, contents] of Object.entries(files))
    await guest.writeFile(`${dir}/${path}`, contents, { user: USER });
  await guest.must('git init -q -b main; git add .; git commit -qm "Add the ledger"', {
    user: USER,
    cwd: dir,
  });
}
