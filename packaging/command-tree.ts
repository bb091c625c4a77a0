/** The command line as data, read from the commander program, for the manual page, the docs and the completions. */
import type { Command } from 'commander';

export interface Flag {
  /** As in `-y, --yes` or `--as <tag>`. */
  term: string;
  spellings: string[];
  takesValue: boolean;
  description: string;
}

export interface CommandNode {
  /** As in `agentguard receipts show`. */
  path: string;
  name: string;
  usage: string;
  description: string;
  flags: Flag[];
  examples: string[];
  /** Its operands are another program's command line. */
  wrapsCommand: boolean;
  children: CommandNode[];
}

/** commander gives text that was added to the help only by printing it. */
function examplesOf(command: Command): string[] {
  const output = { ...command.configureOutput() };
  let help = '';
  command.configureOutput({ writeOut: (text) => (help += text) });
  command.outputHelp();
  command.configureOutput(output);
  const [, block = ''] = /^Examples?:\n((?: {2}.*\n?)+)/m.exec(help) ?? [];
  return block.split('\n').flatMap((line) => line.trim() || []);
}

export function commandTree(command: Command, above = ''): CommandNode {
  const help = command.createHelp();
  const path = `${above}${command.name()}`;
  return {
    path,
    name: command.name(),
    usage: command.usage(),
    description: command.description(),
    flags: help.visibleOptions(command).map((option) => ({
      term: option.flags,
      spellings: [option.short, option.long].flatMap((spelling) => spelling ?? []),
      takesValue: option.required,
      description: help.optionDescription(option),
    })),
    examples: examplesOf(command),
    wrapsCommand: command.registeredArguments.some((each) => each.variadic && each.name() === 'command'),
    children: help
      .visibleCommands(command)
      .filter((child) => command.commands.includes(child))
      .map((child) => commandTree(child, `${path} `)),
  };
}

/** A command and all beneath it. */
export function everyCommand(node: CommandNode): CommandNode[] {
  return [node, ...node.children.flatMap(everyCommand)];
}

/** A command's options without `--help`, which every command has. */
export function ownFlags({ flags }: CommandNode): Flag[] {
  return flags.filter(({ spellings }) => !spellings.includes('--help'));
}
