import { fork } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, openSync, readFileSync } from 'node:fs';
import { constants } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { Option, program } from 'commander';
import {
  findBackgroundGuest,
  requireBackgroundGuest,
  shareGuest,
  stopBackgroundGuest,
} from './background.js';
import { bootGuest } from './boot.js';
import type { Guest } from './guest.js';
import type { Command, SpawnOptions } from './guest-process.js';
import { fetchKernel, type Kernel, kernels, parseKernel, usualKernels } from './kernel.js';
import { logDir } from './paths.js';
import { restage } from './restage.js';
import { type Extra, extraNames, softwareDisks } from './software.js';

interface GuestOptions {
  cmdline: string;
  extras: Extra[];
}

async function up(kernel: Kernel, { cmdline, extras }: GuestOptions): Promise<void> {
  await stopBackgroundGuest(kernel);
  mkdirSync(logDir, { recursive: true });
  const logFile = join(logDir, `background-${kernel}.log`);
  const log = openSync(logFile, 'w');
  const options = [`--cmdline=${cmdline}`, ...extras.map((name) => `--extras=${name}`)];
  const owner = fork(fileURLToPath(import.meta.url), ['serve', kernel, ...options], {
    detached: true,
    stdio: ['ignore', log, log, 'ipc'],
  });
  const [outcome] = await Promise.race([once(owner, 'message'), once(owner, 'exit')]);
  if (outcome !== 'ready') throw new Error(readFileSync(logFile, 'utf8'));
  console.log(`Linux ${kernel} is up. Stop it with: npm run vm -- down ${kernel}`);
}

async function serve(kernel: Kernel, options: GuestOptions): Promise<void> {
  await shareGuest(await bootGuest({ kernel, ...options }));
  process.send?.('ready');
  await new Promise(() => {});
}

async function shell(kernel: Kernel, { user }: { user: string }): Promise<void> {
  const guest = (await findBackgroundGuest(kernel)) ?? (await bootGuest({ kernel }));
  const terminal = { rows: process.stdout.rows ?? 24, columns: process.stdout.columns ?? 80 };
  if (process.stdin.isTTY) process.stdin.setRawMode(true);
  await runAttached(guest, ['bash', '-l'], { user, terminal, env: { TERM: 'xterm' } }, true);
}

async function exec(kernel: Kernel, words: string[], options: { user: string; stdin?: true }): Promise<void> {
  const command = words.length === 1 ? words.join('') : words;
  await runAttached(await requireBackgroundGuest(kernel), command, options, options.stdin ?? false);
}

async function runAttached(guest: Guest, command: Command, options: SpawnOptions, withInput: boolean) {
  const child = guest.spawn(command, options);
  child.on('stdout', (bytes) => process.stdout.write(bytes));
  child.on('stderr', (bytes) => process.stderr.write(bytes));
  if (withInput) process.stdin.on('data', (bytes) => child.write(bytes)).on('end', () => child.endInput());
  else child.endInput();
  const { status, signal } = await child.wait(Number.POSITIVE_INFINITY);
  process.exitCode = signal ? 128 + constants.signals[signal] : (status ?? 1);
}

function kernelCommand(name: string, description: string) {
  return program
    .command(name)
    .description(description)
    .argument('[kernel]', kernels.join(', '), parseKernel, 'newest');
}

const extrasOption = () => new Option('--extras <disks...>', 'more software').choices(extraNames).default([]);

program.name('npm run vm --').enablePositionalOptions();
program
  .command('fetch')
  .description('fill the cache with the usual two kernels and the software disks')
  .addOption(extrasOption())
  .action(
    async ({ extras }) => void (await Promise.all([...usualKernels.map(fetchKernel), softwareDisks(extras)])),
  );
kernelCommand('up', 'boot a guest in the background, in place of any that is there')
  .option('--cmdline <text>', 'extra kernel parameters', '')
  .addOption(extrasOption())
  .action(up);
kernelCommand('serve', 'like up, but in the foreground')
  .option('--cmdline <text>', 'extra kernel parameters', '')
  .addOption(extrasOption())
  .action(serve);
kernelCommand('down', 'power off the background guest').action(stopBackgroundGuest);
kernelCommand('stage', "copy the checkout's build and test/vm/guest into the background guest")
  .option('--dependencies', 'copy node_modules too')
  .action(async (kernel, options) => restage(await requireBackgroundGuest(kernel), options));
kernelCommand('shell', 'open a shell in the background guest, or in a new one')
  .option('-u, --user <name>', 'root, dev or other', 'dev')
  .action(shell);
program
  .command('exec')
  .description('run a bash script (one argument) or a program (several) in the background guest')
  .argument('<kernel>', kernels.join(', '), parseKernel)
  .argument('<command...>')
  .option('-u, --user <name>', 'root, dev or other', 'root')
  .option('-i, --stdin', 'pass standard input on')
  .passThroughOptions()
  .action(exec);

try {
  await program.parseAsync();
} catch (error) {
  console.error((error as Error).message);
  process.exitCode = 1;
}
// Exiting ends the connection, and any QEMU that this process started.
process.stdout.write('', () => process.exit());
