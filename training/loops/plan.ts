/** What one run of a generated loop does. programs/fixtures/loops has the loop in each language. */
import type { ModelScript, Step } from '../../test/vm/mocks/protocol.js';
import type { Dice } from '../dice.js';

/** What the loop reads from its one argument. */
export interface Plan {
  /** A `talker` converses with the model, with or without tools. A `worker` carries out a server's orders. */
  role: 'talker' | 'worker';
  url: string;
  key: string;
  /** The HTTP client or SDK. */
  client: string;
  /** A command gets a new shell, the language's other way to start one, or a shell that lasts. */
  runs: 'shell' | 'direct' | 'lasting';
  pauseMs: number;
  /** The system prompt, or what a worker says of itself in each request. */
  system: string;
  questions: string[];
  /** The questions are typed at the prompt `ready>`. */
  typed: boolean;
  /** Each tool call waits for a key at that prompt. */
  confirms: boolean;
  request: { model: string; stream: boolean; tools?: object[] };
  resultLimit: number;
  /** How the name of the file starts in which each turn is saved, or nothing. */
  transcript: string;
  /** A command to run after each answer, or nothing. */
  render: string;
}

/** A worker runs a command, reads a path, or writes content there. It reports that in its next request. */
export interface Order {
  command?: string;
  path?: string;
  content?: string;
  /** Replaces `system` in the next request. */
  about?: string;
  /** The most bytes of the result to report. */
  limit?: number;
}

/** What services.ts does for the run. */
export interface Service {
  script: ModelScript;
  answers: string[];
  orders: Order[];
  delayMs: number;
}

export interface Part {
  plan: Partial<Plan>;
  steps?: Step[];
  answers?: string[];
  orders?: Order[];
}

export const COMMANDS = [
  ...['ls', 'ls -la', 'ls src test', 'pwd', 'cat README.md', 'cat Makefile', 'cat src/total.sh', 'date'],
  ...['grep -rn TODO src', 'grep refund data/year.csv', 'wc -l src/* test/*', 'head -n 80 data/year.csv'],
  ...['cat data/year.csv', 'git status', 'git log --stat', 'git diff', 'git show HEAD -- src', 'make report'],
  ...['sh test/run.sh', 'sh src/by-kind.sh data/year.csv', 'mkdir -p out', 'touch NOTES', 'uname -a'],
  ...[
    'find . -name "*.sh"',
    'sed -n 1,20p src/count.c',
    'echo done >STATUS',
    'cut -d, -f2 data/year.csv | sort -u',
  ],
];
export const FILES = ['README.md', 'Makefile', 'src/total.sh', 'src/count.c', 'test/run.sh', 'data/year.csv'];

function tool(name: string, description: string, parameters: string[]): object {
  const properties = Object.fromEntries(parameters.map((each) => [each, { type: 'string' }]));
  const schema = { type: 'object', properties, required: parameters };
  return { type: 'function', function: { name, description, parameters: schema } };
}

/** `inProcess` is the share of the steps that use a file tool, and so start no program. */
export function agent(dice: Dice, inProcess: number, stream: boolean): Part {
  const fileStep = (index: number): Step =>
    dice.chance(0.65)
      ? { read: dice.pick(FILES) }
      : { write: `new${index}.${dice.pick(['md', 'py', 'sh', 'c'])}`, contents: dice.text(40, 3000) };
  const steps = dice
    .some(COMMANDS, dice.between(4, 7))
    .map((command, index) => (dice.chance(inProcess) ? fileStep(index) : command));
  const tools = [
    ...(inProcess < 1 ? [tool('bash', dice.text(20, 600), ['command'])] : []),
    ...(inProcess > 0 ? [tool('read', dice.text(20, 300), ['path'])] : []),
    ...(inProcess > 0 ? [tool('write', dice.text(20, 300), ['path', 'content'])] : []),
  ];
  const plan = {
    system: dice.text(60, 40_000),
    questions: [dice.text(20, 600)],
    typed: dice.chance(0.25),
    confirms: dice.chance(0.15),
    request: { model: 'scripted', stream, tools },
  };
  return { plan, steps };
}

/** A conversation with no tools. Most are typed; the rest are a script's list of questions. */
export function chat(dice: Dice, stream: boolean): Part {
  const questions = Array.from({ length: dice.between(4, 8) }, () => dice.text(15, 400));
  const plan = {
    system: dice.text(30, 8000),
    questions,
    typed: dice.chance(0.75),
    render: dice.chance(0.3) ? dice.pick(['tput cols', 'fold -w 70 README.md', 'date']) : '',
    request: { model: 'scripted', stream },
  };
  return { plan, answers: questions.map(() => dice.text(60, 3000)) };
}
