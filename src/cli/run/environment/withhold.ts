/** Takes the secrets out of an agent's environment. */
import { holdsSecret, withoutUrlCredentials } from '../../../sys/secret-detection.js';
import { type Command, modelKeysOf } from './harnesses.js';

/** Variables that point at key agents. Those sockets are denied, and tools manage without the variables. */
const KEY_AGENTS = new Set([
  'SSH_AUTH_SOCK',
  'SSH_AGENT_PID',
  'GPG_AGENT_INFO',
  'GNOME_KEYRING_CONTROL',
  'GNOME_KEYRING_PID',
  'VSCODE_GIT_IPC_HANDLE',
]);
/** Proxy variables are kept, password included, since the model cannot be reached without them. */
const PROXY = /(^|_)(https?|all|ftp)_proxy$|^npm_config_proxy$/i;
/** Registry URLs lose only their credentials, or a package manager would turn to another registry. */
const REGISTRY = /index|registry|mirror|^GOPROXY$/i;
/** git refuses to start if one of the numbered variables that `GIT_CONFIG_COUNT` promises is missing. */
const GIT_SETTING = /^GIT_CONFIG_(COUNT|(KEY|VALUE)_\d+)$/;

export interface Withheld {
  /** The names of the variables to drop. */
  dropped: string[];
  /** Registries' URLs, without their credentials. */
  stripped: Map<string, string>;
}

export function secretsToWithhold(
  variables: Map<string, string>,
  command: Command,
  isKept: (name: string) => boolean,
): Withheld {
  const modelKeys = modelKeysOf(command, variables);
  const dropped = new Set<string>();
  const stripped = new Map<string, string>();
  for (const [name, value] of variables) {
    if (modelKeys.has(name) || PROXY.test(name) || isKept(name)) continue;
    if (!KEY_AGENTS.has(name) && !holdsSecret(name, value)) continue;
    const bare = withoutUrlCredentials(value);
    if (REGISTRY.test(name) && !holdsSecret(name, bare)) stripped.set(name, bare);
    else dropped.add(name);
  }
  if ([...dropped].some((name) => GIT_SETTING.test(name)))
    for (const name of variables.keys()) if (GIT_SETTING.test(name)) dropped.add(name);
  return { dropped: [...dropped].sort(), stripped };
}
