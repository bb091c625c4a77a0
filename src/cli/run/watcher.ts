/**
 * The process that `run` leaves behind to print its summary: `watcher.js PID NEIGHBOURHOOD`. The terminal is
 * descriptor 3, because Node resets the modes of its standard streams when it exits.
 */
import { writeSync } from 'node:fs';
import { WriteStream } from 'node:tty';
import { ask } from '../../daemon/client.js';
import { addon } from '../../sys/addon.js';
import { Denials } from '../journal/denials.js';
import { wantsColour } from '../output.js';
import { aboveCursor, summaryLines } from './summary.js';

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
    if (event.verdict === 'denied') denied.add(event);
    if (event.verdict === 'would-deny') audited.add(event);
  });
  const terminal = new WriteStream(TERMINAL);
  const lines = summaryLines(neighbourhood, denied, audited, terminal.columns || 80);
  if (lines.length === 0) return;
  const { requests } = await ask('requests', {});
  if (requests.some((each) => each.neighbourhood === neighbourhood))
    lines.push('To approve some for later runs here: agentguard watch');
  const movesCursor = wantsColour(terminal) && terminal.rows > lines.length;
  writeSync(TERMINAL, movesCursor ? aboveCursor(lines) : `${lines.join('\n')}\n`);
}

const [pid, neighbourhood] = process.argv.slice(2).map(Number) as [number, number];
process.title = 'agentguard summary';
ended(pid)
  .then(() => summarise(neighbourhood))
  // Ignore errors: with the daemon or the terminal gone, no summary can be printed.
  .finally(() => process.exit());
