/** Where agentguard keeps things on a machine. */
import { fileURLToPath } from 'node:url';

export const CONFIG_DIRECTORY = '/etc/agentguard';
export const APPLIED_POLICY = `${CONFIG_DIRECTORY}/applied.yaml`;
export const DRY_RUN_POLICY = `${CONFIG_DIRECTORY}/dry-run.yaml`;
/** Where `off` leaves the applied policy. */
export const RETIRED_POLICY = `${CONFIG_DIRECTORY}/last-applied.yaml`;
/** While this file exists, `apply` takes only a policy that one of its keys has signed. */
export const POLICY_SIGNERS = `${CONFIG_DIRECTORY}/allowed_signers`;
export const SETTINGS = `${CONFIG_DIRECTORY}/settings.yaml`;
export const OTLP_HEADERS = `${CONFIG_DIRECTORY}/otlp-headers`;
export const RECEIPTS_PUBLIC_KEY = `${CONFIG_DIRECTORY}/receipts.pub`;
export const RECEIPTS_WITHDRAWN_KEYS = `${CONFIG_DIRECTORY}/receipts-withdrawn.pub`;

export const STATE_DIRECTORY = '/var/lib/agentguard';
export const JOURNAL = `${STATE_DIRECTORY}/journal.db`;
export const RECEIPTS = `${STATE_DIRECTORY}/receipts.db`;
export const RECEIPTS_LOST = `${STATE_DIRECTORY}/receipts.lost`;
export const RECEIPTS_KEY = `${STATE_DIRECTORY}/receipts.key`;
export const LAST_GOOD_SETTINGS = `${STATE_DIRECTORY}/last-good-settings.yaml`;
export const LAST_GOOD_TABLES = `${STATE_DIRECTORY}/last-good-tables`;
export const POLICY_REVISION = `${STATE_DIRECTORY}/policy-revision.json`;
export const MOVED_LOCATIONS = `${STATE_DIRECTORY}/moved-locations.json`;
export const DAEMON_LOG = `${STATE_DIRECTORY}/daemon.log`;
/** What `doctor --fix` changed. */
export const BOOT_CHANGE = `${STATE_DIRECTORY}/boot-change.json`;
export const RUNTIME_COPY = `${STATE_DIRECTORY}/runtime`;

export const RUN_DIRECTORY = '/run/agentguard';
export const CONTROL_SOCKET = `${RUN_DIRECTORY}/control.sock`;
export const DAEMON_LOCK = `${RUN_DIRECTORY}/lock`;
/** What a restarted daemon needs to take over from the previous one. A reboot clears it, like the pins. */
export const HANDOVER_DIRECTORY = `${RUN_DIRECTORY}/handover`;
/** Root's empty git directories, which stand in for a repository's so that its config is never read. */
export const BLANK_GIT_DIRECTORIES = `${RUN_DIRECTORY}/blank-git`;

/** What the broker's clients read: the authorities that it adds, alone and with the system's, and presets' files. */
export const CLIENT_FILES = `${RUN_DIRECTORY}/clients`;
export const INTERCEPT_AUTHORITIES = `${CLIENT_FILES}/authorities.pem`;
export const INTERCEPT_BUNDLE = `${CLIENT_FILES}/bundle.pem`;
export const KEY_AGENT_SOCKET = `${RUN_DIRECTORY}/ssh-agent.sock`;

export const UNIT_DIRECTORY = '/etc/systemd/system';
export const DAEMON_UNIT = 'agentguard.service';
export const READY_UNIT = 'agentguard-ready.service';
/** The target that starts each unit at boot. */
export const UNIT_TARGETS = { [DAEMON_UNIT]: 'sysinit.target', [READY_UNIT]: 'multi-user.target' } as const;
export const UNIT_FILES = Object.entries(UNIT_TARGETS).map(([name, target]) => ({
  file: `${UNIT_DIRECTORY}/${name}`,
  bootLink: `${UNIT_DIRECTORY}/${target}.wants/${name}`,
}));

export const BPFFS = '/sys/fs/bpf';
export const PIN_DIRECTORY = `${BPFFS}/agentguard`;

export const PACKAGE_ROOT = fileURLToPath(new URL('../..', import.meta.url)).replace(/\/$/, '');
/** The parts of the package that the daemon runs or reads, apart from its dependencies. */
export const PACKAGE_PARTS = ['package.json', 'dist', 'policies', 'build/Release/agentguard.node'];

/** A file of the build, such as a child process's or a thread's entry point: `core/journal/worker.js`. */
export function builtFile(name: string): string {
  return fileURLToPath(new URL(`../${name}`, import.meta.url));
}
