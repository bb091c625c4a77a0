/** What every program that agentguard starts has in common. */
import { type ExecFileOptions, execFile } from 'node:child_process';
import { getPriority, setPriority } from 'node:os';
import { promisify } from 'node:util';
import { attempt } from '../base/attempt.js';

export const SYSTEM_PATH = '/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin';

/** A helper cannot give up root while libuv has an io_uring thread: see become-user.ts. */
export const HELPER_ENVIRONMENT = { UV_USE_IO_URING: '0' };

/**
 * Keeps a new process or thread from inheriting the daemon's raised priority. On Linux priority is per
 * thread, so a child that lowered itself would leave Node's other threads raised.
 */
export function atNormalPriority<Started>(start: () => Started): Started {
  const own = getPriority();
  if (own >= 0) return start();
  setPriority(0);
  try {
    return start();
  } finally {
    attempt(() => setPriority(own));
  }
}

/** Runs a program to its end, from `/` and by default with no input. It rejects as `execFile` does. */
export function runProgram(
  program: string,
  args: string[],
  options: ExecFileOptions & { env: object },
  input?: Buffer,
) {
  const all = { cwd: '/', killSignal: 'SIGKILL', ...options, encoding: 'buffer' } as const;
  const running = atNormalPriority(() => promisify(execFile)(program, args, all));
  // A program may exit before it has read its input, and its status then says why.
  running.child.stdin?.on('error', () => {}).end(input);
  return running;
}

/** What a program that `runProgram` rejected for said, or else why it could not be run. */
export function complaintOf(error: unknown): string {
  const { stderr, message } = error as Error & { stderr?: Buffer };
  return stderr?.toString().trim() || message;
}
