/** The daemon's process. It tells whoever started it that it serves, or why it cannot: systemd, or a parent on descriptor 3. */
import { closeSync, writeSync } from 'node:fs';
import { setPriority } from 'node:os';
import { destination, pino } from 'pino';
import { askIfRunning } from '../control/client.js';
import { KernelError } from '../kernel/addon.js';
import { takeNotifier } from '../service/notify.js';
import { KERNEL_REFUSED } from '../service/units.js';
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

const systemd = takeNotifier();

function tellParent(message: string): void {
  try {
    writeSync(READINESS, message);
    closeSync(READINESS);
  } catch {
    // The parent has gone, which changes nothing here.
  }
}

/** The service takes over from a daemon that was started directly; any other gives way. */
async function givesWay(): Promise<boolean> {
  if (!systemd) return askIfRunning('status', {}).then(Boolean, () => false);
  await askIfRunning('stop', {}).catch(() => {});
  return false;
}

async function serve(): Promise<void> {
  if (!(await takeLock(givesWay))) return;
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
serve()
  .then(() => (systemd ? systemd.ready() : tellParent('ready')))
  .catch(async (error: Error) => {
    log.fatal({ err: error }, 'cannot start');
    if (systemd) await systemd.failed(error.message).catch(() => {});
    else tellParent(error.message);
    process.exit(error instanceof KernelError ? KERNEL_REFUSED : 1);
  });
