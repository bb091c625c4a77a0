/** Sends one notification to a user's session bus, as that user. */
import { accountOf } from '../../../sys/accounts.js';
import { becomeUser } from '../../../sys/become-user.js';
import { serveDaemon } from '../../../sys/helper/serve.js';
import { runProgram } from '../../../sys/spawn.js';

const SERVICE = 'org.freedesktop.Notifications';
const TIMEOUT_MS = 10_000;

export interface Notification {
  summary: string;
  body: string;
}

export type NotifierCalls = {
  notify(notification: Notification & { bus: string }): Promise<void>;
};

serveDaemon<number, NotifierCalls>((uid) => {
  becomeUser(accountOf(uid));
  return {
    async notify({ summary, body, bus }) {
      const method = [SERVICE, '/org/freedesktop/Notifications', SERVICE, 'Notify', 'susssasa{sv}i'];
      const noActionsOrHints = ['0', '0'];
      const values = ['agentguard', '0', 'dialog-question', summary, body, ...noActionsOrHints, '-1'];
      await runProgram('busctl', [`--address=unix:path=${bus}`, '--', 'call', ...method, ...values], {
        env: { PATH: '/usr/bin:/bin' },
        timeout: TIMEOUT_MS,
      });
    },
  };
});
