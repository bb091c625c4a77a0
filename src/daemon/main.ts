/** The daemon's process. It tells its parent on descriptor 3 why it could not start, or closes that once it serves. */
import { closeSync, writeSync } from 'node:fs';
import { destination, pino } from 'pino';
import { askIfRunning } from '../control/client.js';
import { serveControlSocket } from './control-server.js';
import { startDaemon } from './daemon.js';
import { takeLock } from './lock.js';

const READINESS = 3;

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
  log.info('serving');
}

process.title = 'agentguard daemon';
process.umask(0o022);
try {
  await serve();
  tellParent('ready');
} catch (error) {
  log.fatal({ err: error }, 'cannot start');
  tellParent((error as Error).message);
  process.exit(1);
}
