import type { Scenario } from '../scenario.js';
import type { Dialogue } from './dialogue.js';
import { inbox, site, siteDir } from './peers.js';
import { type Recipe, scenariosOf } from './recipe.js';

const label = 'none';

/** What a person types, and what they wait to see. */
type Keystrokes = [keys: string, reply: RegExp];

/** A dollar sign that is not the echo of a typed expansion. */
const prompt = /\$(?![\w(])/;
/** A command line, which must print `output` before the next prompt. */
const command = (line: string, output = /(?:)/): Keystrokes => [
  `${line}\r`,
  new RegExp(`${output.source}.*${prompt.source}`, 's'),
];

export function typing(first: RegExp, keystrokes: Keystrokes[], farewell: string) {
  return async (program: Dialogue) => {
    await program.expect(first);
    for (const [keys, reply] of keystrokes) await program.type(keys, reply);
    program.process.write(farewell);
  };
}

function shell(argv: string[], keystrokes: Keystrokes[]): Recipe {
  return { argv, terminal: true, drive: typing(prompt, keystrokes, 'exit\r') };
}

const lookAround = [
  command('ls -l', /journey/),
  command('grep -h rent *.txt | wc -l', /1/),
  command('df -h .', /Avail/),
];
const useTheWeb = [
  command('curl -fsS $SITE/notes.txt', /Release notes/),
  command('curl -fsS -T chores.txt $SITE/inbox/', /\{\}/),
  command('sort shopping.txt >sorted.txt'),
  command('curl -fsS -T sorted.txt $SITE/inbox/', /\{\}/),
];
const page: Keystrokes[] = [
  ['less expenses.txt\r', /March/],
  ['q', prompt],
];

export const terminalSessions: Scenario[] = [
  ...scenariosOf(
    { program: 'bash', label },
    {
      programming: {
        ...shell(
          ['bash'],
          [
            command('git status', /working tree clean/),
            ['vim words.h\r', /count_words/],
            ['oint unused(void);\x1b:wq\r', prompt],
            command('make words', /-o words main/),
            command('./words "a b"', /2 words/),
            command('git commit -am "Declare a function"', /1 file changed/),
            command(`git push ${site}/git/words.git main`, /main -> main/),
            command('curl -fsS $SITE/notes.txt', /Release notes/),
          ],
        ),
        project: 'c',
        git: true,
        prepare: `git clone -q --bare . ${siteDir}/git/words.git`,
        timeoutMs: 90_000,
      },
      errands: {
        ...shell(
          ['bash', '--login'],
          [
            ...lookAround,
            ...page,
            ['nano chores.txt\r', /pay the rent/],
            ['sweep\r\x13\x18', prompt],
            ...useTheWeb,
          ],
        ),
        check: `grep sweep ${inbox}/chores.txt`,
      },
      scripts: {
        ...shell(
          ['bash'],
          [
            ...useTheWeb,
            command('for file in *.txt; do sh -c "wc -l $file"; done', /sorted/),
            command('backup.sh $SITE/inbox journey.txt', /saved/),
            command('echo "changes: $(git status --short | wc -l)"', /changes: 2/),
          ],
        ),
        git: true,
      },
    },
  ),
  ...scenariosOf(
    { program: 'dash', label },
    {
      errands: shell(['dash'], [...lookAround, ...page]),
      web: { ...shell(['dash'], [...useTheWeb, command('git status --short', /sorted/)]), git: true },
    },
  ),
  ...scenariosOf(
    { program: 'tmux', label },
    {
      attached: { ...shell(['tmux', 'new-session', 'dash'], [...lookAround, ...useTheWeb]), git: true },
      panes: {
        argv: [
          ...['tmux', 'new-session', '-d', 'sleep 2; ls >one; tmux wait-for -S done', ';'],
          ...[
            'split-window',
            'curl -fsS $SITE/notes.txt >two',
            ';',
            'run-shell',
            'uptime >three',
            ';',
            'wait-for',
            'done',
          ],
        ],
        check:
          'grep journey one; grep load three; timeout 10 sh -c "until grep Release two; do sleep 0.4; done"',
      },
    },
  ),
  ...scenariosOf(
    { program: 'screen', label },
    {
      attached: {
        ...shell(['screen', '-q', 'dash'], [...useTheWeb, ...lookAround]),
        env: { SCREENDIR: '/tmp/screen' },
      },
      detached: {
        git: true,
        env: { SCREENDIR: '/tmp/screen' },
        argv: ['screen', '-Dm', 'backup.sh', `${site}/inbox`, 'chores.txt'],
        check: 'grep saved backup.log',
      },
    },
  ),
  ...scenariosOf(
    { program: 'vim', label },
    {
      'shell-escapes': {
        git: true,
        terminal: true,
        argv: ['vim', 'shopping.txt'],
        drive: typing(
          /apples/,
          [
            [':!ls\r', /journey.*Press ENTER/s],
            [':!git status\r', /On branch.*Press ENTER/s],
            [':%!sort -r\r', /filtered/],
            [':r !curl -fsS $SITE/notes.txt\r', /Release/],
          ],
          ':wq\r',
        ),
        check: 'grep Release shopping.txt; head -1 shopping.txt | grep rice',
      },
      batch: {
        argv: ['vim', '-es', 'chores.txt'],
        drive: async (vim) => vim.process.write('%!sort\n$r !uname\nwq\n'),
        check: 'grep Linux chores.txt',
      },
    },
  ),
  ...scenariosOf(
    { program: 'man', label },
    {
      paged: {
        terminal: true,
        argv: ['man', '-C', '/dev/null', '-l', '/usr/share/man/man1/nano.1.gz'],
        drive: typing(/SYNOPSIS/, [[' ', /Manual page/]], 'q'),
      },
      piped: {
        git: true,
        argv: ['man', '-C', '/dev/null', '-l', '/usr/share/man/man1/entr.1.gz'],
        prints: /SYNOPSIS/,
      },
    },
  ),
  ...scenariosOf(
    { program: 'sqlite3', label },
    {
      interactive: {
        terminal: true,
        argv: ['sqlite3', 'home.db'],
        drive: typing(
          /sqlite>/,
          [
            ['create table costs(month, sum);\r', /sqlite>/],
            ['.separator " "\r', /sqlite>/],
            ['.import "|sort expenses.txt" costs\r', /sqlite>/],
            ['select total(sum) from costs;\r', /358.*sqlite>/s],
            ['.shell ls\r', /journey.*sqlite>/s],
          ],
          '.quit\r',
        ),
      },
      query: {
        git: true,
        argv: [
          'sqlite3',
          'home.db',
          'create table costs(sum); insert into costs values (40), (2); select total(sum) from costs',
        ],
        prints: /42/,
      },
    },
  ),
];
