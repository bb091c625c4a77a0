/** The gateway's process. It starts as root to bind its port, and gives that up before it accepts a connection. */
import { setPriority } from 'node:os';
import { addon } from '../../kernel/addon.js';
import { GatewaySockets } from '../../kernel/gateway-sockets.js';
import { serveParent } from './service.js';

const PR_SET_DUMPABLE = 4;
const PR_SET_NO_NEW_PRIVS = 38;

function dropPrivileges(uid: number): void {
  process.setgroups?.([]);
  process.setgid?.(uid);
  process.setuid?.(uid);
  if (addon().prctl(PR_SET_DUMPABLE, 0) || addon().prctl(PR_SET_NO_NEW_PRIVS, 1))
    throw new Error('its memory could not be closed to other processes');
}

process.title = 'agentguard gateway';
// The daemon's priority is not for an agent's traffic.
setPriority(0);
// Without a listener, this signal would open Node's debugger.
process.on('SIGUSR1', () => {});

const sockets = new GatewaySockets();
serveParent({
  identify: (socket) => sockets.callerOf(socket),
  listening(server, uid) {
    sockets.markListener(server);
    dropPrivileges(uid);
  },
});
