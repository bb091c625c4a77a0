/** The environment variables that move a path in a built-in list. docs/reference/locations.md lists them. */

export const STARTUP_FILES = 'startup files';
const CONTROL_SOCKETS = 'control sockets';

export interface LocationVariable {
  /** Maps each path beneath the value ('' is the value itself) to its default place. `UID` is the uid. */
  places: Record<string, string>;
  /** The value is several paths, with colons between them. */
  several?: boolean;
  /** If set, only these lists' entries follow the move: the default place is just an example of its kind. */
  lists?: string[];
}

function moves(place: string, more: Omit<LocationVariable, 'places'> = {}): LocationVariable {
  return { places: { '': place }, ...more };
}

/** For a variable that replaces the home directory, for these names only. */
function holds(...names: string[]): LocationVariable {
  return { places: Object.fromEntries(names.map((name) => [name, `~/${name}`])) };
}

export const LOCATION_VARIABLES: Record<string, LocationVariable> = {
  XDG_CONFIG_HOME: moves('~/.config'),
  XDG_DATA_HOME: moves('~/.local/share'),
  XDG_STATE_HOME: moves('~/.local/state'),
  XDG_CACHE_HOME: moves('~/.cache'),
  XDG_RUNTIME_DIR: moves('/run/user/UID'),

  // Harnesses
  CLAUDE_CONFIG_DIR: { places: { '': '~/.claude', '.claude.json': '~/.claude.json' } },
  CODEX_HOME: moves('~/.codex'),
  GEMINI_CLI_HOME: holds('.gemini'),
  COPILOT_HOME: moves('~/.copilot'),
  CLINE_DATA_DIR: moves('~/.cline/data'),
  OPENCODE_CONFIG: moves('~/.config/opencode/opencode.json'),
  OPENCODE_CONFIG_DIR: moves('~/.config/opencode'),

  // Sockets
  SSH_AUTH_SOCK: moves('/tmp/ssh-XXXXXX/agent.0', { lists: [CONTROL_SOCKETS, 'ssh agent'] }),
  TMUX_TMPDIR: { places: { 'tmux-UID': '/tmp/tmux-UID' }, lists: [CONTROL_SOCKETS] },
  SCREENDIR: moves('/run/screen', { lists: [CONTROL_SOCKETS] }),

  // Shells and their histories
  ZDOTDIR: holds('.zshenv', '.zprofile', '.zshrc', '.zlogin', '.zlogout', '.zsh_history'),
  ZSH_CUSTOM: moves('~/.oh-my-zsh/custom'),
  BASH_ENV: moves('~/.bashrc'),
  INPUTRC: moves('~/.inputrc'),
  NVM_DIR: moves('~/.nvm'),
  HISTFILE: moves('~/.bash_history'),
  PSQL_HISTORY: moves('~/.psql_history'),
  MYSQL_HISTFILE: moves('~/.mysql_history'),
  PYTHON_HISTORY: moves('~/.python_history'),
  NODE_REPL_HISTORY: moves('~/.node_repl_history'),

  // Keys and passwords
  GNUPGHOME: moves('~/.gnupg'),
  PASSWORD_STORE_DIR: moves('~/.password-store'),
  SOPS_AGE_KEY_FILE: moves('~/.config/sops/age/keys.txt'),
  NETRC: moves('~/.netrc'),
  PGPASSFILE: moves('~/.pgpass'),
  PGSERVICEFILE: moves('~/.pg_service.conf'),

  // Clouds and infrastructure
  AWS_SHARED_CREDENTIALS_FILE: moves('~/.aws/credentials'),
  AWS_CONFIG_FILE: moves('~/.aws/config'),
  AZURE_CONFIG_DIR: moves('~/.azure'),
  CLOUDSDK_CONFIG: moves('~/.config/gcloud'),
  GOOGLE_APPLICATION_CREDENTIALS: moves('~/.config/gcloud/application_default_credentials.json'),
  KUBECONFIG: moves('~/.kube/config', { several: true }),
  DOCKER_CONFIG: moves('~/.docker'),
  REGISTRY_AUTH_FILE: moves('~/.config/containers/auth.json'),
  RCLONE_CONFIG: moves('~/.config/rclone/rclone.conf'),
  TF_CLI_CONFIG_FILE: moves('~/.terraformrc'),

  // Code hosts and package managers
  GIT_CONFIG_GLOBAL: moves('~/.gitconfig'),
  GIT_TEMPLATE_DIR: moves('~/.git/hooks', { lists: [STARTUP_FILES] }),
  GH_CONFIG_DIR: moves('~/.config/gh'),
  NPM_CONFIG_USERCONFIG: moves('~/.npmrc'),
  npm_config_userconfig: moves('~/.npmrc'),
  CARGO_HOME: moves('~/.cargo'),
  GRADLE_USER_HOME: moves('~/.gradle'),
  COMPOSER_HOME: moves('~/.composer'),
  HF_HOME: moves('~/.cache/huggingface'),
};
