/** Runs the programs that `init` queries, as the invoking user. */
import type { ExecFileOptions } from 'node:child_process';
import { homedir } from 'node:os';
import { homeOf } from '../../sys/accounts.js';
import { runProgram } from '../../sys/spawn.js';

/** A program's output, or undefined if it is missing, fails or takes too long. */
type Ask = (program: string, ...args: string[]) => Promise<string | undefined>;

export interface Machine {
  ask: Ask;
  /** An `ask` that also reports each time that a program takes too long. */
  askNoting(onTimeout: () => void): Ask;
  home: string;
  env: NodeJS.ProcessEnv;
}

/** Generous, since all tools are asked at once, which takes many seconds on a small or busy machine. */
export const TIME_LIMIT_MS = 90_000;

/** Stops version managers from downloading a tool in order to answer. */
const OFFLINE = { COREPACK_ENABLE_NETWORK: '0', GOTOOLCHAIN: 'local', RUSTUP_AUTO_INSTALL: '0' };

type Options = ExecFileOptions & { env: NodeJS.ProcessEnv };

/** Programs run from `/`, so that no project's settings or programs are picked up. */
function asker(options: Options, onTimeout = (): void => {}): Ask {
  return async (program, ...args) => {
    try {
      return String((await runProgram(program, args, options)).stdout);
    } catch (error) {
      if ((error as { killed?: boolean }).killed) onTimeout();
      return undefined;
    }
  };
}

function machineWith(home: string, options: Options): Machine {
  return { ask: asker(options), askNoting: (onTimeout) => asker(options, onTimeout), home, env: options.env };
}

/** Under sudo, uses the invoking user's settings, and runs that user's programs without root. */
export async function machineOfUser(timeout = TIME_LIMIT_MS): Promise<Machine> {
  const directories = (process.env.PATH ?? '/usr/bin:/bin').split(':');
  const PATH = directories
    .filter((each) => each.startsWith('/') && !each.includes('/node_modules/'))
    .join(':');
  const uid = Number(process.env.SUDO_UID);
  if (process.geteuid?.() !== 0 || !(uid > 0))
    return machineWith(homedir(), { timeout, env: { ...process.env, ...OFFLINE, PATH } });
  const identity = { uid, gid: Number(process.env.SUDO_GID) || uid };
  const home = homeOf(uid) ?? '/nonexistent';
  return machineWith(home, { ...identity, timeout, env: { ...OFFLINE, PATH, HOME: home } });
}

export async function isInstalled({ ask }: Machine, program: string): Promise<boolean> {
  return (await ask('sh', '-c', 'command -v "$0"', program)) !== undefined;
}
