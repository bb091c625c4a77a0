/** An examiner's process. It answers one question at a time. */
import { PRCTL_STAMP, STAMPED } from '../../../abi/generated.js';
import { Unreadable } from '../../../base/unreadable.js';
import { accountOf } from '../../../sys/accounts.js';
import { addon } from '../../../sys/addon.js';
import { becomeUser } from '../../../sys/become-user.js';
import { serveDaemon } from '../../../sys/helper/serve.js';
import { answer } from './answers.js';
import type { ExaminerCalls, Question } from './protocol.js';

function stamp(handle: number): void {
  const errno = addon().prctl(PRCTL_STAMP, handle);
  if (errno !== STAMPED) throw new Unreadable(`cannot be watched by the kernel (errno ${errno})`);
}

function examine(question: Question) {
  const began = Number(addon().bootTime());
  try {
    return { answer: answer(question, stamp), began, ended: Number(addon().bootTime()) };
  } catch (error) {
    // Pass on only the error's name, since its message could quote the file.
    throw new Error((error as Error).name);
  }
}

serveDaemon<number, ExaminerCalls>((uid) => {
  becomeUser(accountOf(uid));
  return { find: examine, look: examine, undo: examine, changeTime: examine, homes: examine, text: examine };
});
