/** The resolver's process. It starts as root to bind its port, and gives that up before it reads a packet. */
import { writeSync } from 'node:fs';
import { TCP_IDLE_MS } from './limits.js';
import { bindLoopbacks } from './listeners.js';
import { type ChildMessage, type ResolverSettings, readLines, toLine } from './protocol.js';
import { serve } from './serve.js';
import { ResolverService } from './service.js';

function dropPrivileges({ uid, gid = uid }: ResolverSettings): void {
  if (gid === undefined) return;
  process.setgroups?.([]);
  process.setgid?.(gid);
  if (uid !== undefined) process.setuid?.(uid);
}

function send(message: ChildMessage): void {
  process.stdout.write(toLine(message));
}

// The daemon quotes standard error when it reports the exit.
process.on('uncaughtException', (error) => {
  try {
    writeSync(2, error.message);
  } finally {
    process.exit(1);
  }
});
// Without a listener, any process of the same user could open Node's debugger with this signal.
process.on('SIGUSR1', () => {});

const settings: ResolverSettings = JSON.parse(process.argv[2] ?? '');
bindLoopbacks(settings.ports).then((listeners) => {
  dropPrivileges(settings);

  const service = new ResolverService(settings, send);
  serve(listeners, service.respond, settings.tcpIdleMs ?? TCP_IDLE_MS);
  readLines(process.stdin, (line) => service.receive(JSON.parse(line)));
  // The kernel closes the daemon's end however the daemon dies.
  process.stdin.on('end', () => process.exit(0));
  send({ kind: 'listening', port: listeners.port });
});
