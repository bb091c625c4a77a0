/** Both ends of starting a process that reads from the network, and so may not be root. */
import { type ChildProcess, fork } from 'node:child_process';
import { builtFile } from '../host/locations.js';

const NOBODY = 65534;

/** `ended` is called once. Secrets go by message, since anyone can read a process's arguments. */
export function startChild(entry: string, args: string[], ended: (how: string) => void): ChildProcess {
  const child = fork(builtFile(entry), args, {
    cwd: '/',
    env: {},
    execArgv: [],
    detached: true,
    stdio: ['ignore', 'ignore', 'ignore', 'ipc'],
  });
  // A process that could not start closes too, and so does one that cannot be written to.
  child.on('error', () => child.kill('SIGKILL'));
  return child.once('close', (code, signal) => ended(signal ?? `status ${code}`));
}

/** For the child, before it reads anything. Changing uid also closes its memory to others of the new one. */
export function leaveRoot(): void {
  // Without a listener, any process of the same user could open Node's debugger with this signal.
  process.on('SIGUSR1', () => {});
  // Not an exit, which would wait for a look-up that is under way.
  process.on('disconnect', () => process.kill(process.pid, 'SIGKILL'));
  if (!process.connected) process.exit();
  if (process.getuid?.() !== 0) return;
  process.setgroups?.([]);
  process.setgid?.(NOBODY);
  process.setuid?.(NOBODY);
}
