/** Plays scenarios in a guest under the product's sensor, and stores a trace of each. */
import { program } from 'commander';
import type { SensorEvent } from '../src/features/classifier/sensor-event.js';
import { bootGuest } from '../test/vm/harness/boot.js';
import type { Guest } from '../test/vm/harness/guest.js';
import type { GuestProcess } from '../test/vm/harness/guest-process.js';
import { parseKernel } from '../test/vm/harness/kernel.js';
import { everyAgent } from '../test/vm/harness/software.js';
import { hosts } from '../test/vm/mocks/network.js';
import { writeCorpus } from './corpus.js';
import { peerHost } from './programs/peers.js';
import { disks } from './programs/software.js';
import type { Scenario } from './scenario.js';
import { scenarios } from './scenarios.js';
import { startSensor } from './sensor-feed.js';
import { readTrace, type Trace, writeTrace } from './traces.js';

/** It stays as the program's parent, and outlives an interrupt that is meant for the program. */
const launcher = (script: string) => ['bash', '-c', `trap : INT TERM HUP; ${script}; exit`, 'bash'];
/** How many scenarios of no lane run at once. */
const FREE_LANES = 5;

type Collect = (root: number) => Promise<SensorEvent[]>;

async function play(guest: Guest, scenario: Scenario, collect: Collect): Promise<Trace> {
  let started: { shell: GuestProcess; command: string } | undefined;
  try {
    const played = await scenario.play(guest, (given, options) => {
      const isScript = typeof given === 'string';
      const shell = guest.spawn(isScript ? launcher(given) : [...launcher('"$@"'), ...given], options);
      started = { shell, command: (isScript ? given.split(' ') : given)[0] ?? '' };
      return shell;
    });
    if (!started) throw new Error('the scenario started nothing');
    const shell = await started.shell.pid();
    return { ...started, ...played, shell, events: await collect(shell) };
  } finally {
    started?.shell.kill('SIGKILL', { group: true });
  }
}

/** Spreads each program's runs over the whole list, so that a recording that is cut short lacks no kind. */
function spread(some: Scenario[]): Scenario[] {
  const placeOf = (scenario: Scenario): number => {
    const runs = scenarios.filter((each) => each.program === scenario.program);
    return runs.indexOf(scenario) / runs.length;
  };
  return some.toSorted((one, other) => placeOf(one) - placeOf(other));
}

program
  .argument('[run...]', 'LANE, PROGRAM or PROGRAM/SCENARIO; the lane of the rest is "free" (default: all)')
  .option('--again', 'also those that have a trace')
  .option('--kernel <kernel>', "the guest's kernel", parseKernel, '6.12')
  .option('--seconds <limit>', 'start no scenario after this long', process.env.AGENTGUARD_CORPUS_SECONDS)
  .parse();
const { again, kernel, seconds = Infinity } = program.opts();
const named = (word: string) =>
  scenarios.filter((run) => [run.lane ?? 'free', run.program, `${run.program}/${run.name}`].includes(word));
for (const word of program.args) if (named(word).length === 0) program.error(`no scenario is called ${word}`);
const chosen = program.args.length > 0 ? [...new Set(program.args.flatMap(named))] : scenarios;
const waiting = spread(chosen.filter((scenario) => again || !readTrace(scenario)));

async function playAll(guest: Guest, collect: Collect, queue: Scenario[]): Promise<void> {
  for (let scenario = queue.shift(); scenario; scenario = queue.shift()) {
    const title = `${scenario.program}/${scenario.name}`;
    const began = process.uptime();
    if (began > Number(seconds)) return console.log(`left for later: ${title} and ${queue.length} more`);
    try {
      const trace = await play(guest, scenario, collect);
      writeTrace(scenario, trace);
      console.log(`${title}: ${trace.events.length} events, ${Math.round(process.uptime() - began)} s`);
    } catch (error) {
      console.error(`${title} FAILED: ${(error as Error).message}`);
      process.exitCode = 1;
    }
  }
}

if (waiting.length > 0) {
  const guest = await bootGuest({ kernel, extras: everyAgent(), disks: await disks() });
  const collect = await startSensor(guest);
  // A mock resolver that shares the CPU may answer too late.
  await guest.must(`echo ${hosts[peerHost].v4} ${peerHost} >>/etc/hosts`);
  // A browser gives up on helpers that start slowly, so it gets the CPU to itself.
  await playAll(
    guest,
    collect,
    waiting.filter(({ lane }) => lane === 'browser'),
  );
  const lanes = [...new Set(waiting.map(({ lane }) => lane))]
    .filter((lane) => lane !== 'browser')
    .flatMap((lane) =>
      Array<Scenario[]>(lane ? 1 : FREE_LANES).fill(waiting.filter((each) => each.lane === lane)),
    );
  await Promise.all(lanes.map((queue) => playAll(guest, collect, queue)));
  await guest.close();
}
if (program.args.length === 0) writeCorpus(scenarios);
