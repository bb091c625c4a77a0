/** An examiner's process. It answers one question at a time. */
import { accountOf } from '../../host/accounts.js';
import { becomeUser } from '../../host/become-user.js';
import { addon } from '../../kernel/addon.js';
import { PRCTL_STAMP, STAMPED } from '../../kernel/config-abi.js';
import { Unreadable } from '../formats/format.js';
import { answer } from './answers.js';
import type { Question, Reply } from './protocol.js';

function stamp(handle: number): void {
  const errno = addon().prctl(PRCTL_STAMP, handle);
  if (errno !== STAMPED) throw new Unreadable(`cannot be watched by the kernel (errno ${errno})`);
}

// Without a listener, any process of the same user could open Node's debugger with this signal.
process.on('SIGUSR1', () => {});
becomeUser(accountOf(Number(process.argv[2])));

process.on('message', (question: Question) => {
  const now = (): number => Number(addon().bootTime());
  const began = now();
  const reply = (outcome: Pick<Reply, 'answer' | 'error'>) =>
    process.send?.({ ...outcome, began, ended: now() });
  try {
    reply({ answer: answer(question, stamp) });
  } catch (error) {
    reply({ error: (error as Error).name });
  }
});
process.on('disconnect', () => process.exit());
