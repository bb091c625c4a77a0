/**
 * The process that `run` leaves behind on a terminal: `run-watcher.js PID NEIGHBOURHOOD`. The terminal
 * is descriptor 3, because Node resets the modes of its standard streams when it exits.
 */
import { writeSync } from 'node:fs';
import { WriteStream } from 'node:tty';
import { ask } from '../control/client.js';
import { addon } from '../kernel/addon.js';
import { Denials } from './denials.js';
import { wantsColour } from './output.js';
import { aboveCursor, summaryLines } from './run-summary.js';

const TERMINAL = 3;

function ended(pid: number): Promise<void> {
  return new Promise((resolve) => {
    try {
      addon().watchDescriptor(addon().openProcess(pid), false, resolve);
    } catch (error) {
      if ((error as NodeJS.ErrnoException).code !== 'ESRCH') throw error;
      resolve();
    }
  });
}

async function summarise(neighbourhood: number): Promise<void> {
  const [denied, audited] = [new Denials(), new Denials()];
  await ask('log', { neighbourhood, follow: false }, (event) => {
    if (event.verdict !== 'allowed') (event.verdict === 'denied' ? denied : audited).add(event);
  });
  const terminal = new WriteStream(TERMINAL);
  const lines = summaryLines(neighbourhood, denied, audited, terminal.columns || 80);
  if (lines.length === 0) return;
  const movesCursor = wantsColour(terminal) && terminal.rows > lines.length;
  writeSync(TERMINAL, movesCursor ? aboveCursor(lines) : `${lines.join('\n')}\n`);
}

const [pid, neighbourhood] = process.argv.slice(2).map(Number) as [number, number];
process.title = 'agentguard summary';
ended(pid)
  .then(() => summarise(neighbourhood))
  // With the daemon or the terminal gone, there is nothing to say or nobody to tell.
  .finally(() => process.exit());
