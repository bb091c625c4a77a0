/** The resolver's process. It binds its port as root, and drops root before it reads a packet. */
import { writeSync } from 'node:fs';
import { becomeUser } from '../../../sys/become-user.js';
import { serveDaemon } from '../../../sys/helper/serve.js';
import { TCP_IDLE_MS } from './limits.js';
import { bindLoopbacks } from './listeners.js';
import type { DaemonCalls, ResolverCalls, ResolverSettings } from './protocol.js';
import { serve } from './serve.js';
import { ResolverService } from './service.js';

// The daemon quotes standard error when it reports the exit.
process.on('uncaughtException', (error) => {
  try {
    writeSync(2, error.message);
  } finally {
    process.exit(1);
  }
});

serveDaemon<ResolverSettings, ResolverCalls, DaemonCalls>(async (settings, daemon) => {
  const { ports, uid, tcpIdleMs = TCP_IDLE_MS } = settings;
  const listeners = await bindLoopbacks(ports);
  if (uid !== undefined) becomeUser({ uid, gid: uid });
  const service = new ResolverService(settings, daemon);
  serve(listeners, service.respond, tcpIdleMs);
  return {
    ready: listeners.port,
    decode: ({ base64, protocol }) => service.decode(Buffer.from(base64, 'base64'), protocol),
    relay: async ({ base64, source }) =>
      (await service.respond(Buffer.from(base64, 'base64'), source))?.toString('base64'),
  };
});
