/** Joins a new neighbourhood, then execs the command, so that no wrapper process remains. */
import { writeSync } from 'node:fs';
import { isatty } from 'node:tty';
import { fileURLToPath } from 'node:url';
import { type Bytes, fromBytes } from '../../base/bytes.js';
import { NoDaemon } from '../../control/client.js';
import { MAX_ARGUMENT_LENGTH, MAX_ARGUMENTS } from '../../core/neighbourhoods/neighbourhood.js';
import { ask, type BodyOf, type ResultOf } from '../../daemon/client.js';
import { joinNeighbourhood, kernelStatus } from '../../kernel/caller.js';
import { printable } from '../../policy/diagnostics.js';
import { addon } from '../../sys/addon.js';
import { findProgram } from '../../sys/find-program.js';
import { rawPath } from '../../sys/real-path.js';
import { CommandError, EXIT } from '../exit.js';
import { layerWarnings } from '../policy/layers.js';
import { chooseWorkspace } from '../workspace-option.js';
import { environmentFor } from './environment/environment.js';
import { type Command, isHarness } from './environment/harnesses.js';
import {
  inheritedDescriptors,
  inheritedEnvironment,
  inheritedTerminal,
  lastArguments,
} from './inheritance.js';
import type { RunOptions } from './plain-run.js';

function note(message: string): void {
  writeSync(2, `agentguard: ${message}\n`);
}

async function create(request: BodyOf<'run'>): Promise<ResultOf<'run'>> {
  try {
    return await ask('run', request);
  } catch (error) {
    if (!(error instanceof NoDaemon) || kernelStatus().hooked) throw error;
    (await import('../../kernel/support.js')).requireSupport({ types: false });
    throw new CommandError(
      'no policy is loaded, so nothing was run; "sudo agentguard apply" loads one',
      EXIT.runFailed,
    );
  }
}

/** Whether `--from-shell` should start the command with no new neighbourhood, rather than fail. */
async function startsPlainly(command: Command): Promise<boolean> {
  if (!isHarness(command)) return true;
  const { applied, dryRun, callerTagged } = kernelStatus();
  if (!applied && !dryRun) {
    note(`no policy is loaded, so ${command.argv[0]} starts with no limits and all of your environment`);
    return true;
  }
  // An agent's own sandbox can hide the daemon. The caller's limits hold for the command all the same.
  return callerTagged && (await ask('environment', {}).catch(() => undefined)) === undefined;
}

/** Returns none inside a neighbourhood, where reading the settings files may be denied and logged. */
function settingsDirectories(workspace: Bytes | undefined): string[] {
  if (kernelStatus().callerTagged) return [];
  return [process.env.HOME, workspace && fromBytes(workspace), '.'].flatMap((directory) => directory || []);
}

function execute(command: Bytes[], variables: Bytes[], descriptors: number[]): never {
  try {
    return addon().execute(command.map(rawPath), variables.map(rawPath), descriptors);
  } catch (error) {
    const { code, message } = error as NodeJS.ErrnoException;
    if (code === 'ENOENT')
      throw new CommandError(`${fromBytes(command[0] ?? '')}: command not found`, EXIT.notFound);
    throw new CommandError(message, EXIT.notExecutable);
  }
}

/**
 * Starts the process that prints the summary, through a shell and in its own session. So it gets none of the
 * command's signals, is not the command's child, and has none of its environment.
 */
async function leaveWatcher(id: number): Promise<void> {
  const { spawnSync } = await import('node:child_process');
  const watcher = fileURLToPath(new URL('watcher.js', import.meta.url));
  const { TERM, NO_COLOR } = process.env;
  spawnSync('/bin/sh', ['-c', '"$@" &', 'sh', process.execPath, watcher, String(process.pid), String(id)], {
    cwd: '/',
    env: { TERM, NO_COLOR },
    stdio: ['ignore', 'ignore', 'ignore', 2],
    // Node's types omit `detached` for spawnSync, but it works as it does for spawn.
    ...{ detached: true },
  });
}

export async function run(argv: string[], options: RunOptions): Promise<never> {
  const descriptors = inheritedDescriptors();
  const [name = ''] = argv;
  // The path is only for `ps`, `when` and recognising the harness. The exec searches PATH itself.
  const exe = findProgram(name) ?? name.slice(0, MAX_ARGUMENT_LENGTH);
  // Everything is read before joining, since the rules may forbid reading agentguard's own code.
  const command = lastArguments(argv.length);
  const inherited = inheritedEnvironment();
  if (options.fromShell && (await startsPlainly({ argv, exe })))
    return execute(command, inherited, descriptors);

  const workspace = chooseWorkspace(options.workspace);
  const {
    id,
    enforced,
    layers = [],
    ...terms
  } = await create({
    ...workspace,
    tag: options.as,
    exe,
    argv: argv.slice(0, MAX_ARGUMENTS).map((argument) => argument.slice(0, MAX_ARGUMENT_LENGTH)),
    terminal: inheritedTerminal(),
  });
  const directories = settingsDirectories(workspace.workspace);
  const { variables, notes } = await environmentFor(inherited, terms, { argv, exe, directories });
  if (!enforced) note('no enforced rule applies to this neighbourhood, so nothing will be blocked');
  for (const message of [...(terms.granted?.notes ?? []), ...notes]) note(message);
  for (const warning of layers.flatMap(layerWarnings)) note(printable(warning));
  if (!workspace.workspace)
    note('no workspace, because this is a home or lies above one; --workspace names one');

  if (isatty(2)) await leaveWatcher(id);
  if (!joinNeighbourhood(id)) {
    throw new CommandError(
      'the kernel did not tag this process, so nothing was run; try "agentguard doctor"',
      EXIT.runFailed,
    );
  }
  return execute(command, variables, descriptors);
}
