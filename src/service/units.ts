/** The text of the two systemd units. */
import {
  CONFIG_DIRECTORY,
  DAEMON_UNIT,
  READY_UNIT,
  STATE_DIRECTORY,
  UNIT_TARGETS,
} from '../sys/locations.js';
import { frugalFlags } from '../sys/node-flags.js';
import { KERNEL_REFUSED } from '../sys/systemd-notify.js';

/** For the daemon. */
export const NODE_FLAGS = [...frugalFlags(2), '--expose-gc'];

export interface Unit {
  name: string;
  text: string;
}

/** What a unit starts: a Node, and the directory of agentguard's package. */
export interface Runtime {
  node: string;
  root: string;
}

/** Whether a unit can name this program. systemd expands or refuses these characters, even in quotes. */
export function fitsUnit(path: string): boolean {
  return !/[\p{Cc}"'\\$%*?[]/u.test(path);
}

function unit(name: keyof typeof UNIT_TARGETS, sections: string): Unit {
  const notice = `# "agentguard apply" writes this file. To change it, run "systemctl edit ${name}".`;
  return { name, text: `${notice}\n${sections}\n[Install]\nWantedBy=${UNIT_TARGETS[name]}\n` };
}

const ENVIRONMENT = `Environment=PATH=/usr/sbin:/usr/bin:/sbin:/bin
UnsetEnvironment=NODE_OPTIONS NODE_PATH`;

function daemonUnit({ node, root }: Runtime): Unit {
  return unit(
    DAEMON_UNIT,
    `[Unit]
Description=agentguard daemon
AssertPathExists=${root}/dist/daemon/main.js
# Every ordinary service, timer and login waits for sysinit.target.
DefaultDependencies=no
After=local-fs.target systemd-journald.socket
# local-fs.target does not wait for a nofail mount, and a new key must not be made beneath one.
RequiresMountsFor="${node}" "${root}" ${CONFIG_DIRECTORY} ${STATE_DIRECTORY}
Before=sysinit.target shutdown.target
Conflicts=shutdown.target
# Otherwise a few crashes in a row would end the daemon for good.
StartLimitIntervalSec=0

[Service]
Type=notify
ExecStart="${node}" ${NODE_FLAGS.join(' ')} "${root}/dist/daemon/main.js"
${ENVIRONMENT}
SyslogIdentifier=agentguard
TimeoutStartSec=5min
WatchdogSec=2min
Restart=always
RestartSec=2
RestartPreventExitStatus=${KERNEL_REFUSED}
KillMode=mixed
OOMPolicy=continue

# Files are named by the host's mount table, so nothing may give the daemon a mount namespace: no
# ProtectSystem, ProtectHome, PrivateTmp or the like. The broker's actions inherit what follows, and
# may need sudo, so there is no NoNewPrivileges.
CapabilityBoundingSet=~CAP_SYS_MODULE CAP_SYS_RAWIO CAP_SYS_BOOT CAP_SYS_TIME CAP_SYS_PACCT
CapabilityBoundingSet=~CAP_MAC_ADMIN CAP_MAC_OVERRIDE CAP_WAKE_ALARM CAP_BLOCK_SUSPEND
SystemCallFilter=~@module @raw-io @reboot @swap @clock @cpu-emulation @obsolete
SystemCallErrorNumber=EPERM
SystemCallArchitectures=native
RestrictAddressFamilies=AF_UNIX AF_INET AF_INET6 AF_NETLINK
RestrictRealtime=yes
LockPersonality=yes
KeyringMode=private
# Its memory holds keys and secrets.
LimitCORE=0
`,
  );
}

function readyUnit({ node, root }: Runtime): Unit {
  return unit(
    READY_UNIT,
    `[Unit]
Description=agentguard policy in force
# The daemon starts before a directory service's users and homes on the network can be seen.
Wants=${DAEMON_UNIT}
After=${DAEMON_UNIT} nss-user-lookup.target remote-fs.target
Before=systemd-user-sessions.service

[Service]
Type=oneshot
RemainAfterExit=yes
ExecStart="${node}" "${root}/dist/service/ready/main.js"
${ENVIRONMENT}
SyslogIdentifier=agentguard
StandardError=journal+console
TimeoutStartSec=5min
CapabilityBoundingSet=
NoNewPrivileges=yes
RestrictAddressFamilies=AF_UNIX
`,
  );
}

export function unitsFor(runtime: Runtime): Unit[] {
  return [daemonUnit(runtime), readyUnit(runtime)];
}
