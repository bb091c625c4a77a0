/** The person and the terminal emulator in front of a full-screen agent. */
import { setTimeout as sleep } from 'node:timers/promises';
import type { GuestProcess } from '../../test/vm/harness/guest-process.js';

const ESC = '\x1b';

/** Some interfaces wait for these: the cursor's place, the terminal's kind, and its colours. */
const replies = {
  [`${ESC}[6n`]: `${ESC}[1;1R`,
  [`${ESC}]10;?`]: `${ESC}]10;rgb:ffff/ffff/ffff${ESC}\\`,
  [`${ESC}]11;?`]: `${ESC}]11;rgb:0000/0000/0000${ESC}\\`,
  [`${ESC}[c`]: `${ESC}[?62;22c`,
};

export function answerQueries(agent: GuestProcess): void {
  agent.on('stdout', (bytes) => {
    for (const [query, reply] of Object.entries(replies)) if (bytes.includes(query)) agent.write(reply);
  });
}

export async function type(agent: GuestProcess, line: string): Promise<void> {
  for (const key of line) {
    agent.write(key);
    await sleep(80);
  }
  // An Enter that comes in the same read as the text is taken for part of a paste.
  await sleep(2000);
  agent.write('\r');
}

/** Presses the keys until the agent leaves, and closes the terminal on one that stays. */
export async function quit(agent: GuestProcess, keys: string[]): Promise<void> {
  const ended = agent.wait(40_000).then(() => true);
  const endsWithin = (ms: number) => Promise.race([ended, sleep(ms, false)]);
  for (const key of [...keys, ...keys]) {
    agent.write(key);
    if (await endsWithin(400)) return;
  }
  if (await endsWithin(8000)) return;
  agent.kill('SIGHUP', { group: true });
  await ended;
}
