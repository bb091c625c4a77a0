/** Notifies systemd. Node has no unix datagram sockets, so systemd-notify sends on the daemon's behalf. */
import { runProgram } from './spawn.js';

const PINGS_PER_PERIOD = 4;

export interface Notifier {
  /** From then on it also tells the watchdog that the main thread is alive. */
  ready(): Promise<void>;
  /** `systemctl status` shows the reason, and `apply` repeats it. */
  failed(reason: string): Promise<void>;
}

/** Returns undefined unless systemd started this process. Hides NOTIFY_SOCKET from other children. */
export function takeNotifier(): Notifier | undefined {
  const { NOTIFY_SOCKET, PATH, WATCHDOG_USEC } = process.env;
  if (!NOTIFY_SOCKET) return undefined;
  delete process.env.NOTIFY_SOCKET;
  const send = async (option: string): Promise<void> => {
    await runProgram('systemd-notify', [option], { env: { NOTIFY_SOCKET, PATH } });
  };
  return {
    ready: () => {
      const ping = (): Promise<void> => send('WATCHDOG=1').catch(() => {});
      if (Number(WATCHDOG_USEC) > 0)
        setInterval(ping, Number(WATCHDOG_USEC) / 1000 / PINGS_PER_PERIOD).unref();
      return send('--ready');
    },
    failed: (reason) => send(`--status=${reason.replace(/\s+/g, ' ').slice(0, 2000)}`),
  };
}

/** The daemon's exit status where the kernel refuses it, which a restart would not mend. */
export const KERNEL_REFUSED = 3;
