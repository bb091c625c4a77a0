/** The gateway's process. It binds its ports as root, and drops root before it accepts a connection. */
import { hasAccount } from '../../../sys/accounts.js';
import { becomeUser } from '../../../sys/become-user.js';
import { serveGateway } from './service.js';
import { GatewaySockets } from './sockets.js';

/** Debian, Fedora and systemd assign these uids to no account. */
const UIDS = [65521, 65522, 65523, 65524, 65525, 65526, 65527, 65528, 65529];

function unusedUid(): number {
  const uid = UIDS.find((each) => !hasAccount(each));
  if (uid === undefined) throw new Error(`every uid from ${UIDS[0]} to ${UIDS.at(-1)} has an account`);
  return uid;
}

process.title = 'agentguard gateway';
const sockets = new GatewaySockets();
serveGateway({
  identify: (socket) => sockets.callerOf(socket),
  listening(servers) {
    const uid = unusedUid();
    for (const server of servers) sockets.markListener(server);
    becomeUser({ uid, gid: uid });
  },
});
