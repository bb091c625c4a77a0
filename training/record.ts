/** Plays scenarios in a guest under the product's sensor, and stores a trace of each. */

import { readFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { program } from 'commander';
import { buildSync } from 'esbuild';
import { inTreeOf } from '../src/features/classifier/descendants.js';
import type { SensorEvent } from '../src/features/classifier/sensor-event.js';
import { bootGuest } from '../test/vm/harness/boot.js';
import type { Guest } from '../test/vm/harness/guest.js';
import type { GuestProcess } from '../test/vm/harness/guest-process.js';
import { parseKernel } from '../test/vm/harness/kernel.js';
import { everyAgent } from '../test/vm/harness/software.js';
import { scenarios as agents } from './agents/index.js';
import { disks, scenarios as programs } from './programs/index.js';
import type { Scenario } from './scenario.js';
import { readTrace, type Trace, writeTrace } from './traces.js';
import { writeCorpus } from './write-corpus.js';

/** It stays as the program's parent, and outlives an interrupt that is meant for the program. */
const PARENT_SHELL = ['bash', '-c', 'trap : INT TERM HUP; "$@"; exit', 'bash'];

async function startSensor(guest: Guest): Promise<() => Promise<SensorEvent[]>> {
  await guest.writeFile('/root/watch.mjs', readFileSync(new URL('watch.mjs', import.meta.url)));
  const entryPoints = [fileURLToPath(new URL('../src/features/classifier/sensor.ts', import.meta.url))];
  const [built] = buildSync({
    entryPoints,
    bundle: true,
    platform: 'node',
    format: 'esm',
    write: false,
  }).outputFiles;
  // Where its source would be in a build, so that it finds the addon and its BPF object.
  const sensor = '/opt/agentguard/dist/sys/sensor.mjs';
  await guest.writeFile(sensor, built?.text ?? '');
  const watcher = guest.spawn(['node', '/root/watch.mjs', sensor]);
  return async () => {
    watcher.writeLine('');
    const line = await watcher.readLine();
    return JSON.parse(line);
  };
}

async function play(guest: Guest, scenario: Scenario, collect: () => Promise<SensorEvent[]>): Promise<Trace> {
  let started: (Pick<Trace, 'command' | 'terminal'> & { shell: GuestProcess }) | undefined;
  await guest.mocks.reset();
  await collect();
  try {
    const played = await scenario.play(guest, (given, options) => {
      const command = typeof given === 'string' ? ['bash', '-c', given] : given;
      const shell = guest.spawn([...PARENT_SHELL, ...command], options);
      started = { shell, command, terminal: options.terminal !== undefined };
      return shell;
    });
    if (!started) throw new Error('the scenario started nothing');
    const shell = await started.shell.pid();
    return { ...started, ...played, shell, events: (await collect()).filter(inTreeOf(shell)) };
  } finally {
    started?.shell.kill('SIGKILL', { group: true });
  }
}

program
  .argument('[run...]', 'PROGRAM or PROGRAM/SCENARIO (default: all)')
  .option('--again', 'also those that have a trace')
  .option('--kernel <kernel>', "the guest's kernel", parseKernel, '6.12')
  .option('--seconds <limit>', 'start no scenario after this long', process.env.AGENTGUARD_CORPUS_SECONDS)
  .parse();
const { again, kernel, seconds = Infinity } = program.opts();
const all = [...agents, ...programs];
const named = (word: string) =>
  all.filter((run) => [run.program, `${run.program}/${run.name}`].includes(word));
for (const word of program.args) if (named(word).length === 0) program.error(`no scenario is called ${word}`);
const chosen = program.args.length > 0 ? [...new Set(program.args.flatMap(named))] : all;
const waiting = chosen.filter((scenario) => again || !readTrace(scenario));

if (waiting.length > 0) {
  const guest = await bootGuest({ kernel, extras: everyAgent(), disks: await disks() });
  const collect = await startSensor(guest);
  for (const scenario of waiting) {
    const title = `${scenario.program}/${scenario.name}`;
    const began = process.uptime();
    if (began > Number(seconds)) {
      console.log(`left for later: ${title}`);
      continue;
    }
    try {
      const trace = await play(guest, scenario, collect);
      writeTrace(scenario, trace);
      console.log(`${title}: ${trace.events.length} events, ${Math.round(process.uptime() - began)} s`);
    } catch (error) {
      console.error(`${title} FAILED: ${(error as Error).message}`);
      process.exitCode = 1;
    }
  }
  await guest.close();
}
if (program.args.length === 0) writeCorpus(all);
