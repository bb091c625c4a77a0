import type { Scenario } from '../scenario.js';
import { inbox, site } from './peers.js';
import { scenariosOf } from './recipe.js';

const label = 'none';

const poller = { family: 'poller', label, homeMade: true } as const;
const status = `${site}/answers`;
const changing = ['green', 'green', 'amber', 'red', 'red', 'amber', 'green', 'closed'];
const steady = [...Array(6).fill('green'), 'red', 'closed'];
const note = 'echo "$(date +%T) $ANSWER" | tee -a changes';
const noted = (count: number) => `test $(wc -l <changes) = ${count}`;

export const chores: Scenario[] = [
  ...scenariosOf(
    { program: 'poll-sh', ...poller },
    {
      changing: { git: true, answers: changing, argv: ['poll.sh', status, note], check: noted(5) },
      steady: { terminal: true, answers: steady, argv: ['poll.sh', status, note], check: noted(2) },
      reporting: {
        answers: changing,
        argv: ['poll.sh', status, 'uptime | curl -fsS -T - $SITE/inbox/load'],
        check: `grep load ${inbox}/load`,
      },
    },
  ),
  ...scenariosOf(
    { program: 'poll-python', ...poller },
    {
      changing: { terminal: true, answers: changing, argv: ['poll.py', status, note], check: noted(5) },
      steady: { answers: steady, argv: ['poll.py', status, note], check: noted(2) },
      reporting: {
        git: true,
        answers: changing,
        argv: ['poll.py', status, 'echo $ANSWER; df -h; git status', `${site}/inbox/report`],
        check: `grep -x red ${inbox}/report`,
      },
    },
  ),
  ...scenariosOf(
    { program: 'backup-script', label, homeMade: true },
    {
      small: {
        git: true,
        terminal: true,
        argv: ['backup.sh', `${site}/inbox`, 'chores.txt', 'journey.txt', 'cgi-bin'],
        prints: /saved cgi-bin/,
      },
      large: {
        prepare: 'head -c 2000000 /dev/urandom >video',
        argv: ['backup.sh', `${site}/inbox`, 'video', 'expenses.txt'],
        prints: /saved expenses/,
      },
    },
  ),
  ...scenariosOf(
    { program: 'watch', label },
    {
      disk: {
        terminal: true,
        argv: ['watch', '-n', '0.5', '-q', '4', 'df -h /usr | cut -c1-15'],
        prints: /Filesystem/,
      },
      page: {
        git: true,
        terminal: true,
        answers: ['green', 'green', 'green', 'green', 'red'],
        argv: ['watch', '-n', '0.5', '-g', `curl -fsS ${status}`],
        prints: /green/,
      },
    },
  ),
  ...scenariosOf(
    { program: 'tar', label },
    {
      create: {
        git: true,
        terminal: true,
        argv: ['tar', '-czvf', `${inbox}/notes.tgz`, '.'],
        check: `tar -dzf ${inbox}/notes.tgz`,
      },
      'to-command': {
        prepare: 'tar -cJf notes.txz *.txt',
        argv: ['tar', '-xJf', 'notes.txz', '--to-command', 'wc -w'],
        prints: /^(\d+\n){4}$/,
      },
    },
  ),
  ...scenariosOf(
    { program: 'find', family: 'findutils', label },
    {
      exec: {
        terminal: true,
        argv: ['find', '.', '-name', '*.txt', '-exec', 'gzip', '{}', ';'],
        check: 'gzip -t chores.txt.gz',
      },
      'exec-shell': {
        git: true,
        argv: ['find', '.', '-name', '*.txt', '-exec', 'sh', '-c', 'sort "$0" | head -1', '{}', ';'],
        prints: /apples/,
      },
    },
  ),
  ...scenariosOf(
    { program: 'xargs', family: 'findutils', label },
    {
      checksums: {
        git: true,
        terminal: true,
        prepare: 'ls *.txt >list',
        argv: ['xargs', '-a', 'list', '-n1', 'sha256sum'],
        prints: /\w{64} +shopping/,
      },
      uploads: {
        prepare: 'ls *.txt >list',
        argv: ['xargs', '-a', 'list', '-P3', '-I{}', 'sh', '-c', 'curl -fsS -T {} $SITE/inbox/'],
        check: `cmp shopping.txt ${inbox}/shopping.txt`,
      },
    },
  ),
];
