/** A helper's own end of its channel, in a process or in a thread. */
import { Socket } from 'node:net';
import { parentPort } from 'node:worker_threads';
import { type Calls, CHANNEL_DESCRIPTOR, Channel, type Message, readLines } from './channel.js';

/** The calls that a helper answers. `ready` goes to the daemon's `started`. */
type Service<Own> = Own & { ready?: unknown };

/** Returns the function that sends a message. */
function connect(receive: (message: Message) => void): (message: Message) => void {
  const port = parentPort?.on('message', receive);
  if (port) return (message) => port.postMessage(message);
  // Without a listener, any process of the same user could open Node's debugger with this signal.
  process.on('SIGUSR1', () => {});
  const socket = new Socket({ fd: CHANNEL_DESCRIPTOR });
  // The socket closes however the daemon dies. SIGKILL, because an exit would wait for pending reads.
  for (const event of ['end', 'error']) socket.on(event, () => process.kill(process.pid, 'SIGKILL'));
  readLines(socket, Number.POSITIVE_INFINITY, (line) => receive(JSON.parse(line)));
  return (message) => socket.write(`${JSON.stringify(message)}\n`);
}

/** Answers the daemon's calls in order, but only after `start` has finished, and so has given up root. */
export function serveDaemon<Settings, Own extends Calls, Daemon extends Calls = Calls>(
  start: (settings: Settings, daemon: Channel<Daemon>) => Service<Own> | Promise<Service<Own>>,
): void {
  let starting: Promise<Service<Own>>;
  const daemon: Channel<Daemon> = new Channel(
    connect((message) => daemon.receive(message)),
    async (name, body) => {
      if (name === 'start') {
        starting = Promise.resolve().then(() => start(body as Settings, daemon));
        // A process that failed may still be root. It exits after replying, before it reads anything.
        if (!parentPort) starting.catch(() => process.nextTick(process.exit, 1));
        return (await starting).ready;
      }
      // The daemon fails these calls itself, with the reason why the start failed.
      const service = await starting.catch(() => new Promise<never>(() => {}));
      return name === 'ping' ? undefined : (service[name] as Calls[string])(body as never);
    },
  );
}
