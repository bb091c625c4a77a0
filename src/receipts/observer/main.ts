/** An observer's process. It reads one user's files with that user's rights, and root's with nobody's. */
import { writeFileSync } from 'node:fs';
import { constants, setPriority } from 'node:os';
import { becomeUser } from '../../host/become-user.js';
import { answerer } from './answers.js';
import type { ObserverSettings, Question } from './protocol.js';

const NOBODY = { uid: 65534, groups: [] };

function giveWay(): void {
  const { PRIORITY_LOW } = constants.priority;
  setPriority(PRIORITY_LOW);
  try {
    // Where the scheduler shares time between sessions, a process's own priority counts only within its session.
    writeFileSync('/proc/self/autogroup', String(PRIORITY_LOW));
  } catch {
    // This kernel does not.
  }
}

// Without a listener, any process of the same user could open Node's debugger with this signal.
process.on('SIGUSR1', () => {});

const settings: ObserverSettings = JSON.parse(process.argv[2] ?? '');
if (settings.inBackground) giveWay();
becomeUser(settings.uid === 0 ? NOBODY : settings);

const answerTo = answerer(settings);
process.on('message', async ({ id, question }: { id: number; question: Question }) =>
  process.send?.({ id, answer: await answerTo(question) }),
);
// Not an exit, which would wait for any read that is under way.
process.on('disconnect', () => process.kill(process.pid, 'SIGKILL'));
