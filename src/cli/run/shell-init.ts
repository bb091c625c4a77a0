/** Shell functions that send a plainly typed `claude`, `codex` and the like through `run`. */
import { CommandError, EXIT } from '../exit.js';
import { harnessCommands } from './environment/harnesses.js';

/**
 * For bash, zsh and the POSIX shells that read /etc/profile.d. An interactive shell gets every function, as
 * its PATH may grow. A script gets only those of installed programs, so that `command -v` finds no others.
 * The `function` keyword keeps an alias of the same name from being expanded in the definition.
 */
function posixScript(commands: string[]): string {
  return `agentguard_start() {
  if (unset -f "$1"; unalias "$1"; command -v "$1" && command -v agentguard) >/dev/null 2>&1; then
    command agentguard run --from-shell -- "$@"
  else
    command "$@"
  fi
}
for agentguard_name in ${commands.join(' ')}; do
  case $- in
    *i*) ;;
    *) command -v "$agentguard_name" >/dev/null 2>&1 || continue ;;
  esac
  if [ -n "\${BASH_VERSION-}\${ZSH_VERSION-}" ] && [ -z "\${POSIXLY_CORRECT-}" ]; then
    typeset -f "$agentguard_name" >/dev/null 2>&1 ||
      eval "function $agentguard_name { agentguard_start $agentguard_name \\"\\$@\\"; }"
  else
    # A POSIX shell takes no hyphen in a function's name. "command -v" gives a path unless the name is taken.
    case $agentguard_name in *-*) continue ;; esac
    case $(command -v "$agentguard_name" || true) in
      '' | */"$agentguard_name") eval "$agentguard_name() { agentguard_start $agentguard_name \\"\\$@\\"; }" ;;
    esac
  fi
done
unset agentguard_name
`;
}

function fishScript(commands: string[]): string {
  return `for agentguard_name in ${commands.join(' ')}
    functions -q $agentguard_name; and continue
    status is-interactive; or command -q $agentguard_name; or continue
    function $agentguard_name --inherit-variable agentguard_name
        if command -q $agentguard_name; and command -q agentguard
            command agentguard run --from-shell -- $agentguard_name $argv
        else
            command $agentguard_name $argv
        end
    end
end
set -e agentguard_name
`;
}

const SCRIPTS = new Map([
  ['bash', posixScript],
  ['zsh', posixScript],
  ['fish', fishScript],
  ['sh', posixScript],
]);

export function shellScript(shell: string): string {
  const script = SCRIPTS.get(shell);
  if (script) return script(harnessCommands());
  throw new CommandError(
    `shell-init takes one of ${[...SCRIPTS.keys()].join(', ')}, not "${shell}"`,
    EXIT.usage,
  );
}

export function shellInit(shell: string): number {
  process.stdout.write(shellScript(shell));
  return EXIT.yes;
}
