/**
 * Completions for bash, zsh and fish. Each reads the words so far to find the command, then offers its flags or
 * subcommands, and otherwise files. None starts agentguard.
 */
import { type CommandNode, everyCommand } from './command-tree.js';

function quote(text: string): string {
  return `'${text.replaceAll("'", "'\\''")}'`;
}

function quoteForFish(text: string): string {
  return `'${text.replace(/['\\]/g, '\\$&')}'`;
}

/** What a word can make of the command so far: a subcommand, or a flag that takes the next word. */
function transitions(root: CommandNode): { subcommands: string[]; valued: string[]; wrappers: string[] } {
  const all = everyCommand(root);
  return {
    subcommands: all.slice(1).map(({ path }) => path),
    valued: all.flatMap(({ path, flags }) =>
      flags.flatMap(({ takesValue, spellings }) =>
        takesValue ? spellings.map((flag) => `${path} ${flag}`) : [],
      ),
    ),
    wrappers: all.filter(({ wrapsCommand }) => wrapsCommand).map(({ path }) => `${path} --`),
  };
}

/** The body of a loop over `word`, for bash and zsh alike. */
function readWord(root: CommandNode, completeWrapped: string): string {
  const { subcommands, valued, wrappers } = transitions(root);
  const arm = (patterns: string[], action: string): string =>
    patterns.length > 0 ? `    ${patterns.map(quote).join(' | ')}) ${action} ;;\n` : '';
  const arms = [
    arm(subcommands, 'found+=" $word"'),
    arm(valued, 'is_value=1'),
    arm(wrappers, `${completeWrapped}; return`),
  ];
  return `    if ((is_value)); then is_value=0; continue; fi\n    case "$found $word" in\n${arms.join('')}    esac`;
}

export function bashCompletion(root: CommandNode): string {
  const arms = everyCommand(root).map(({ path, flags, children }) => {
    const [spellings, names] = [flags.flatMap((flag) => flag.spellings), children.map(({ name }) => name)];
    return `  ${quote(path)}) flags=${quote(spellings.join(' '))} commands=${quote(names.join(' '))} ;;`;
  });
  return `# shellcheck shell=bash
_agentguard() {
  local found=agentguard is_value=0 index word flags commands current=\${COMP_WORDS[COMP_CWORD]}
  for ((index = 1; index < COMP_CWORD; index++)); do
    word=\${COMP_WORDS[index]}
${readWord(root, '_command_offset $((index + 1))')}
  done
  COMPREPLY=()
  ((is_value)) && return
  case $found in
${arms.join('\n')}
  esac
  [[ $current == -* ]] && commands=$flags
  mapfile -t COMPREPLY < <(compgen -W "$commands" -- "$current")
}
complete -o default -F _agentguard agentguard
`;
}

export function zshCompletion(root: CommandNode): string {
  const list = (entries: string[]): string => `(${entries.map(quote).join(' ')})`;
  const arms = everyCommand(root).map(({ path, flags, children }) => {
    const described = flags.flatMap(({ spellings, description }) =>
      spellings.map((flag) => `${flag}:${description}`),
    );
    const names = children.map(({ name, description }) => `${name}:${description}`);
    return `${quote(path)})\n  flags=${list(described)}\n  names=${list(names)} ;;`;
  });
  return `#compdef agentguard
local found=agentguard is_value=0 index word
local -a flags names
for ((index = 2; index < CURRENT; index++)); do
    word=$words[index]
${readWord(root, 'shift $index words; ((CURRENT -= index)); _normal')}
done
case $found in
${arms.join('\n')}
esac
if ((is_value)); then _files
elif [[ $PREFIX == -* ]]; then _describe option flags
elif (($#names)); then _describe command names
else _files
fi
`;
}

export function fishCompletion(root: CommandNode): string {
  const { subcommands, valued, wrappers } = transitions(root);
  const lines = everyCommand(root).flatMap(({ path, flags, children }) => {
    const complete = `complete -c agentguard -n ${quoteForFish(`__agentguard_is "${path}"`)}`;
    return [
      ...children.map(({ name, description }) => `${complete} -f -a ${name} -d ${quoteForFish(description)}`),
      ...flags.map(({ spellings, takesValue, description }) => {
        const names = spellings.map((flag) =>
          flag.replace(/^--?/, (dashes) => (dashes === '-' ? '-s ' : '-l ')),
        );
        return `${complete} ${names.join(' ')}${takesValue ? ' -r' : ''} -d ${quoteForFish(description)}`;
      }),
    ];
  });
  return `function __agentguard_is
    set -l found agentguard
    set -l is_value 0
    for word in (commandline -opc)[2..-1]
        if test $is_value = 1
            set is_value 0
        else if contains -- "$found $word" ${[...subcommands, ...wrappers].map(quoteForFish).join(' ')}
            set found "$found $word"
        else if contains -- "$found $word" ${valued.map(quoteForFish).join(' ')}
            set is_value 1
        end
    end
    test "$found" = $argv[1]
end
${lines.join('\n')}
`;
}
