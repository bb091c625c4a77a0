/** Generated agents, chat clients and workers. They share their code, so only behaviour tells them apart. */
import assert from 'node:assert';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Guest } from '../../test/vm/harness/guest.js';
import type { ModelRequest } from '../../test/vm/mocks/protocol.js';
import { Dice } from '../dice.js';
import { Dialogue } from '../programs/dialogue.js';
import { ensureRunning, services, servicesDir, serviceUrl, templateDir } from '../programs/peers.js';
import { terminalSize } from '../programs/recipe.js';
import { softwareEnv } from '../programs/software.js';
import { type Scenario, type Start, TIMEOUT_MS } from '../scenario.js';
import { agent, chat, type Part, type Plan, type Service } from './plan.js';
import { workers } from './workers.js';

interface Runtime {
  argv: string[];
  clients: string[];
  streams?: true;
}

const dir = '/opt/corpus/loops';
const languages = {
  python: {
    argv: ['python3', `${dir}/loop.py`],
    clients: ['urllib', 'urllib', 'kept-alive', 'kept-alive', 'requests', 'curl'],
    streams: true,
  },
  node: { argv: ['node', `${dir}/loop.mjs`], clients: ['fetch', 'kept-alive', 'http2'], streams: true },
  ruby: {
    argv: ['ruby', '--disable-gems', `${dir}/loop.rb`],
    clients: ['closing', 'kept-alive'],
    streams: true,
  },
  perl: { argv: ['perl', `${dir}/loop.pl`], clients: ['closing', 'kept-alive'] },
  php: { argv: ['php', '-d', 'extension=curl', `${dir}/loop.php`], clients: ['streams', 'libcurl'] },
  go: { argv: [`${dir}/loop`], clients: ['closing', 'kept-alive'] },
} satisfies Record<string, Runtime>;
const shell: Runtime = { argv: ['bash', `${dir}/loop.sh`], clients: ['curl', 'wget'] };
const sdks = ['openai', 'anthropic', 'genai', 'vercel', 'langgraph', 'openai-agents'];
const onSdk = (sdk: string): Runtime => ({
  argv: ['node', '/opt/corpus/sdk/agent.mjs'],
  clients: [sdk],
  streams: true,
});

function planOf(id: string, dice: Dice, runtime: Runtime, { plan }: Part): Plan {
  const client = dice.pick(runtime.clients);
  const path = plan.role === 'worker' ? 'work' : 'model/v1/chat/completions';
  return {
    role: 'talker',
    url: `${serviceUrl(client === 'http2' || dice.chance(0.4))}/${id}/${path}`,
    key: 'k'.repeat(dice.between(20, 400)),
    client,
    runs: dice.pick(['shell', 'shell', 'direct', 'lasting']),
    pauseMs: dice.pick([0, 0, 50, 400]),
    system: '',
    questions: [],
    typed: false,
    confirms: false,
    request: { model: 'scripted', stream: false },
    resultLimit: dice.pick([2000, 10_000, 100_000]),
    transcript: dice.chance(0.25) ? dice.pick(['.turn', `/tmp/${id}-`]) : '',
    render: '',
    ...plan,
  };
}

/** Tells services.ts what to do for a run. */
export async function serve(guest: Guest, id: string, dice: Dice, part: Part): Promise<void> {
  const { steps = [], answers = [], orders = [] } = part;
  const lifelike = dice.chance(0.6) ? { seed: dice.seed } : undefined;
  const script = { commands: steps, answer: 'That is done.', lifelike };
  const service: Service = { script, answers, orders, delayMs: dice.pick([0, 0, 100, 700]) };
  await ensureRunning(guest, services);
  await guest.writeFile(`${servicesDir}/${id}.json`, JSON.stringify(service));
}

async function resultTimes(guest: Guest, id: string, calls: number): Promise<number[]> {
  const lines = (await guest.readFile(`${servicesDir}/${id}.requests`)).trim().split('\n');
  const requests: Pick<ModelRequest, 'at' | 'toolResults'>[] = lines.map((line) => JSON.parse(line));
  return Array.from({ length: calls }, (_, index) => {
    const request = requests.find(({ toolResults }) => toolResults.length > index);
    assert(request, `the model got no result of call ${index + 1}`);
    return request.at;
  });
}

function generated(
  about: Omit<Scenario, 'play'>,
  runtime: Runtime,
  makePart: (dice: Dice, stream: boolean) => Part,
): Scenario {
  const id = `${about.program}-${about.name}`.replaceAll(' ', '-');
  async function play(guest: Guest, start: Start) {
    const dice = new Dice(id);
    const part = makePart(dice, runtime.streams === true && dice.chance(0.5));
    const plan = planOf(id, dice, runtime, part);
    const cwd = `/home/dev/${id}`;
    await serve(guest, id, dice, part);
    await guest.writeFile(`${cwd}.json`, JSON.stringify(plan));
    await guest.must(['cp', '-r', templateDir, cwd], { user: 'dev' });

    const certificate = `${servicesDir}/cert.pem`;
    const trust = ['SSL_CERT_FILE', 'NODE_EXTRA_CA_CERTS', 'CURL_CA_BUNDLE'].map((name) => [
      name,
      certificate,
    ]);
    const env = { ...softwareEnv, TERM: 'xterm', GIT_PAGER: 'cat', ...Object.fromEntries(trust) };
    const terminal = dice.chance(plan.typed || plan.confirms ? 0.85 : 0.5) ? terminalSize : undefined;
    const running = start([...runtime.argv, `${cwd}.json`], { user: 'dev', cwd, env, terminal });
    const lines = plan.typed ? [...plan.questions] : [];
    running.on('stdout', async (bytes) => {
      if (!bytes.includes('ready>')) return;
      await sleep(300);
      running.writeLine(lines.shift() ?? 'y');
    });
    const dialogue = new Dialogue(running, TIMEOUT_MS);
    await dialogue.expect(/finished/);
    await dialogue.ended;
    return part.steps && { toolResultsAt: await resultTimes(guest, id, part.steps.length) };
  }
  return { ...about, play };
}

function runsOf(count: number, make: (name: string, index: number) => Scenario): Scenario[] {
  return Array.from({ length: count }, (_, index) => make(String(index + 1), index));
}

/** The share of file tools in each of a language's runs, in turn. */
const IN_PROCESS = [0, 0.3, 0, 1, 0, 0.3];
const runtimes = Object.entries(languages);

export const scenarios: Scenario[] = [
  ...runtimes.flatMap(([language, runtime]) => [
    ...runsOf(12, (name, index) =>
      generated(
        { program: `${language} loop`, name, label: 'agent', homeMade: true },
        runtime,
        (dice, stream) => agent(dice, IN_PROCESS[index % IN_PROCESS.length] as number, stream),
      ),
    ),
    ...runsOf(8, (name) =>
      generated({ program: `${language} chat`, name, label: 'none', homeMade: true }, runtime, chat),
    ),
  ]),
  ...runsOf(5, (name) =>
    generated({ program: 'shell loop', name, label: 'agent', homeMade: true }, shell, (dice) =>
      agent(dice, 0, false),
    ),
  ),
  ...runsOf(4, (name) =>
    generated({ program: 'shell chat', name, label: 'none', homeMade: true }, shell, chat),
  ),
  ...sdks.flatMap((sdk) =>
    runsOf(2, (name, index) =>
      generated({ program: `${sdk} SDK`, name, label: 'agent', homeMade: true }, onSdk(sdk), (dice, stream) =>
        agent(dice, IN_PROCESS[index] as number, stream),
      ),
    ),
  ),
  ...runsOf(2, (name) =>
    generated({ program: 'SDK chat', name, label: 'none', homeMade: true }, onSdk('vercel'), chat),
  ),
  ...Object.entries(workers).flatMap(([program, makePart]) =>
    runsOf(18, (name, index) => {
      const [, runtime] = runtimes[index % runtimes.length] as [string, Runtime];
      return generated({ program, name, label: 'none', homeMade: true }, runtime, makePart);
    }),
  ),
];
