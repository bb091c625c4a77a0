/** The daemon's word to systemd. Node has no unix datagram sockets, so systemd-notify sends it in the daemon's name. */
import { execFile } from 'node:child_process';
import { promisify } from 'node:util';

export interface Notifier {
  ready(): Promise<void>;
  /** `systemctl status` shows the reason, and `apply` repeats it. */
  failed(reason: string): Promise<void>;
}

/** Undefined unless systemd started this process. No other child gets the socket's name. */
export function takeNotifier(): Notifier | undefined {
  const { NOTIFY_SOCKET, PATH } = process.env;
  if (!NOTIFY_SOCKET) return undefined;
  delete process.env.NOTIFY_SOCKET;
  const send = async (option: string): Promise<void> => {
    await promisify(execFile)('systemd-notify', [option], { env: { NOTIFY_SOCKET, PATH } });
  };
  return {
    ready: () => send('--ready'),
    failed: (reason) => send(`--status=${reason.replace(/\s+/g, ' ').slice(0, 2000)}`),
  };
}
