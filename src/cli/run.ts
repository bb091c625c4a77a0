/** Joins a new neighbourhood, then becomes the command. Nothing stands between the command and its caller. */
import { accessSync, constants, realpathSync, statSync, writeSync } from 'node:fs';
import { join } from 'node:path';
import { isatty } from 'node:tty';
import { fileURLToPath } from 'node:url';
import type { Granted } from '../control/broker-requests.js';
import { ask, NoDaemon } from '../control/client.js';
import { MAX_ARGUMENT_LENGTH, MAX_ARGUMENTS, type Requests, type RunRequest } from '../control/protocol.js';
import { rawPath } from '../host/real-path.js';
import { addon } from '../kernel/addon.js';
import { joinNeighbourhood, kernelStatus } from '../kernel/caller.js';
import { fromBytes, toBytes } from '../policy/bytes.js';
import type { Bytes, Policy } from '../policy/model.js';
import { CommandError, EXIT } from './exit.js';
import {
  inheritedDescriptors,
  inheritedEnvironment,
  inheritedTerminal,
  lastArguments,
} from './inheritance.js';
import type { RunOptions } from './plain-run.js';
import { chooseWorkspace } from './workspace-option.js';

function note(message: string): void {
  writeSync(2, `agentguard: ${message}\n`);
}

/** Only for `ps` and `when`: the exec makes its own search. */
function findProgram(name: string): string {
  const directories = (process.env.PATH ?? '/usr/bin:/bin').split(':');
  for (const candidate of name.includes('/')
    ? [name]
    : directories.map((directory) => join(directory, name))) {
    try {
      accessSync(candidate, constants.X_OK);
      if (statSync(candidate).isFile()) return realpathSync(candidate);
    } catch {
      // Not in this directory.
    }
  }
  return name.slice(0, MAX_ARGUMENT_LENGTH);
}

async function found(request: RunRequest): Promise<Requests['run']['result']> {
  try {
    return await ask('run', request);
  } catch (error) {
    if (!(error instanceof NoDaemon) || kernelStatus().hooked) throw error;
    (await import('../kernel/support.js')).requireSupport({ types: false });
    throw new CommandError(
      'no policy is loaded, so nothing was run; "sudo agentguard apply" loads one',
      EXIT.runFailed,
    );
  }
}

/** A handle takes the place of any real key of the same name. */
function withHandles(variables: Bytes[], leases: Granted['leases']): Bytes[] {
  const given = new Map(leases.flatMap((lease) => lease.variables));
  return [
    ...variables.filter((variable) => !given.has(variable.split('=', 1)[0] as Bytes)),
    ...[...given].map(([name, value]) => toBytes(`${name}=${value}`)),
  ];
}

async function handOn(environment: Policy['environment']): Promise<Bytes[]> {
  const inherited = inheritedEnvironment();
  if (environment.drop.length === 0) return inherited;
  const { handsOn } = await import('../policy/environment.js');
  const isHandedOn = handsOn(environment);
  return inherited.filter((variable) => isHandedOn(fromBytes(variable.split('=', 1)[0] as Bytes)));
}

/**
 * The summary comes from a process in a session of its own, which the shell in between disowns. So it
 * gets none of the command's signals, is not the command's child, and has none of its environment.
 */
async function leaveWatcher(id: number): Promise<void> {
  const { spawnSync } = await import('node:child_process');
  const watcher = fileURLToPath(new URL('run-watcher.js', import.meta.url));
  const { TERM, NO_COLOR } = process.env;
  spawnSync('/bin/sh', ['-c', '"$@" &', 'sh', process.execPath, watcher, String(process.pid), String(id)], {
    cwd: '/',
    env: { TERM, NO_COLOR },
    stdio: ['ignore', 'ignore', 'ignore', 2],
    // Node's types leave it out here, but it works as for `spawn`.
    ...{ detached: true },
  });
}

export async function run(argv: string[], options: RunOptions): Promise<never> {
  const [program = ''] = argv;
  const descriptors = inheritedDescriptors();
  const workspace = chooseWorkspace(options.workspace);
  const { id, environment, enforced, granted } = await found({
    ...workspace,
    tag: options.as,
    exe: findProgram(program),
    argv: argv.slice(0, MAX_ARGUMENTS).map((argument) => argument.slice(0, MAX_ARGUMENT_LENGTH)),
    terminal: inheritedTerminal(),
  });
  if (!enforced) note('no enforced rule applies to this neighbourhood, so nothing will be blocked');
  for (const message of granted?.notes ?? []) note(message);
  if (!workspace.workspace)
    note('no workspace, because this is a home or lies above one; --workspace names one');

  if (isatty(2)) await leaveWatcher(id);
  // Everything is read before joining, since the rules may forbid reading agentguard's own code.
  const command = lastArguments(argv.length).map(rawPath);
  const variables = withHandles(await handOn(environment), granted?.leases ?? []).map(rawPath);
  const native = addon();
  if (!joinNeighbourhood(id)) {
    throw new CommandError(
      'the kernel did not tag this process, so nothing was run; try "agentguard doctor"',
      EXIT.runFailed,
    );
  }
  try {
    return native.execute(command, variables, descriptors);
  } catch (error) {
    const { code, message } = error as NodeJS.ErrnoException;
    if (code === 'ENOENT') throw new CommandError(`${program}: command not found`, EXIT.notFound);
    throw new CommandError(message, EXIT.notExecutable);
  }
}
