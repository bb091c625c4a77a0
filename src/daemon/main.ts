/** The daemon's process. It tells its parent on descriptor 3 why it could not start, or closes that once it serves. */
import { closeSync, writeSync } from 'node:fs';
import { setPriority } from 'node:os';
import { destination, pino } from 'pino';
import { askIfRunning } from '../control/client.js';
import { serveControlSocket } from './control-server.js';
import { startDaemon } from './daemon.js';
import { takeLock } from './lock.js';

const READINESS = 3;
/** Otherwise an agent's many processes make events faster than one thread's share of the CPU can read them. */
const PRIORITY = -10;

const output = destination({ dest: 1, sync: true, maxLength: 1 << 20 });
// A full disk must not end the daemon.
output.on('error', () => {});
const log = pino({ base: { pid: process.pid }, timestamp: pino.stdTimeFunctions.isoTime }, output);

function tellParent(message: string): void {
  try {
    writeSync(READINESS, message);
    closeSync(READINESS);
  } catch {
    // The parent has gone, which changes nothing here.
  }
}

async function serve(): Promise<void> {
  const anotherServes = (): Promise<boolean> => askIfRunning('status', {}).then(Boolean, () => false);
  if (!(await takeLock(anotherServes))) return;
  const daemon = await startDaemon(log);
  const server = await serveControlSocket(daemon);
  for (const signal of ['SIGTERM', 'SIGINT']) {
    process.once(signal, () => {
      log.info('stopping; the kernel goes on enforcing');
      server.close();
      daemon.stop().finally(() => process.exit());
    });
  }
  // On Linux this is the calling thread's alone, so the threads that write to disk stay as they are.
  try {
    setPriority(PRIORITY);
  } catch (error) {
    log.warn({ err: error }, 'cannot raise its priority');
  }
  log.info('serving');
}

process.title = 'agentguard daemon';
process.umask(0o022);
serve().then(
  () => tellParent('ready'),
  (error: Error) => {
    log.fatal({ err: error }, 'cannot start');
    tellParent(error.message);
    process.exit(1);
  },
);
