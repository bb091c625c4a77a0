/** An observer's process. It reads one user's files with that user's rights, and root's with nobody's. */
import { writeFileSync } from 'node:fs';
import { constants, setPriority } from 'node:os';
import { becomeUser, NOBODY } from '../../../sys/become-user.js';
import { serveDaemon } from '../../../sys/helper/serve.js';
import { answerer } from './answers.js';
import { mapChangeCounters } from './change-counters.js';
import type { ObserverCalls, ObserverSettings } from './protocol.js';

function giveWay(): void {
  const { PRIORITY_LOW } = constants.priority;
  setPriority(PRIORITY_LOW);
  try {
    // With autogroups, a process's priority counts only within its session, so lower the session's too.
    writeFileSync('/proc/self/autogroup', String(PRIORITY_LOW));
  } catch {
    // This kernel has no autogroups.
  }
}

serveDaemon<ObserverSettings, ObserverCalls>((settings) => {
  if (settings.inBackground) giveWay();
  const counters = settings.inBackground ? undefined : mapChangeCounters();
  becomeUser(settings.uid === 0 ? NOBODY : settings);
  const answer = answerer(settings, counters);
  return { file: answer, reach: answer, place: answer, content: answer };
});
