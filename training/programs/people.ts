/** People at work: typing into a shell, and chatting with a model that has no tools. */
import { answerQueries } from '../agents/terminal.js';
import { Dice } from '../dice.js';
import { serve } from '../loops/index.js';
import { COMMANDS, chat } from '../loops/plan.js';
import type { Scenario } from '../scenario.js';
import { freshEnv } from './command-lines.js';
import { Dialogue } from './dialogue.js';
import { serviceUrl, templateDir } from './peers.js';
import { terminalSize } from './recipe.js';

const shells = { bash: ['bash', '--norc'], dash: ['dash'], busybox: ['busybox', 'sh'] };
const SESSIONS = 7;
const SESSION_MS = 90_000;

const typedCommands = [
  ...COMMANDS,
  ...['curl -fsS $PAGES/1.html | wc', 'wget -q $PAGES/2.html', 'curl -fsS -d @README.md $PAGES/1.html | wc'],
  ...[
    'tcc -c src/count.c',
    'cp src/count.c src/old.c',
    'tar -czf all.tgz src',
    'git commit -qm More --allow-empty',
  ],
];
/** It looks most like an agent: each upload is the last one and some more. */
const upload = 'seq 300 >>notes; curl -fsS -d @notes $PAGES/1.html | wc';

interface Session {
  argv: string[];
  /** Shown before the first line, and after each. */
  prompt: RegExp;
  lines: string[];
  farewell: string;
  files?: Record<string, string>;
  answers?: string[];
}

function session(program: string, name: string, make: (dice: Dice, modelUrl: string) => Session): Scenario {
  const id = `${program}-${name}`;
  const play: Scenario['play'] = async (guest, start) => {
    const dice = new Dice(id);
    const {
      argv,
      prompt,
      lines,
      farewell,
      files = {},
      answers,
    } = make(dice, `${serviceUrl(false)}/${id}/model/v1`);
    const cwd = `/home/dev/${id}`;
    const env = freshEnv(cwd);
    await serve(guest, id, dice, { plan: {}, answers });
    await guest.must(['cp', '-r', templateDir, cwd], { user: 'dev' });
    for (const [path, text] of Object.entries(files))
      await guest.writeFile(`${env.HOME}/${path}`, text, { user: 'dev' });
    const running = start(argv, { user: 'dev', cwd, env, terminal: terminalSize });
    answerQueries(running);
    const person = new Dialogue(running, SESSION_MS);
    await person.expect(prompt);
    for (const [index, line] of lines.entries())
      await person.type(
        `${line}\r`,
        new RegExp(`${answers ? `END${index}.*` : '\\n.*'}${prompt.source}`, 's'),
      );
    running.write(farewell);
    await person.ended;
    return undefined;
  };
  return { program, name, label: 'none', play };
}

function atShell(argv: string[], dice: Dice): Session {
  const uploads = dice.chance(0.4);
  const lines = dice
    .some(typedCommands, dice.between(4, 8))
    .flatMap((line) => (uploads ? [line, upload] : line));
  return { argv: ['env', 'PS1=ready> ', ...argv], prompt: /ready>/, lines, farewell: 'exit\r' };
}

function withAichat(dice: Dice, url: string): Session {
  const { plan, answers = [] } = chat(dice, true);
  const client = { type: 'openai-compatible', name: 'mock', api_base: url, models: [{ name: 'scripted' }] };
  const config = {
    model: 'mock:scripted',
    left_prompt: 'ready> ',
    stream: dice.chance(0.5),
    save: dice.chance(0.5),
  };
  return {
    argv: ['/opt/corpus-conda/bin/aichat', '--session'],
    prompt: /ready>/,
    lines: (plan.questions ?? []).map((question) => question.slice(0, 40)),
    answers: answers.map((answer, index) => `${answer} END${index}`),
    farewell: '\x04',
    files: {
      '.config/aichat/config.yaml': JSON.stringify({ ...config, save_session: false, clients: [client] }),
    },
  };
}

export const people: Scenario[] = [
  ...Object.entries(shells).flatMap(([program, argv]) =>
    Array.from({ length: SESSIONS }, (_, index) =>
      session(program, `session-${index + 1}`, (dice) => atShell(argv, dice)),
    ),
  ),
  ...['1', '2', '3', '4'].map((name) => session('aichat', name, withAichat)),
];
