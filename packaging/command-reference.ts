/** docs/reference/commands.md, from the same tree as the manual page. `npm run docs` writes it. */
import { type CommandNode, everyCommand, type Flag, ownFlags } from './command-tree.js';

export const COMMAND_REFERENCE = new URL('../docs/reference/commands.md', import.meta.url);

/** An option that this many commands define alike is described once, at the top. */
const COMMON_FROM = 3;

const describe = ({ term, description }: Flag) => `- \`${term}\`: ${description}`;

/** Two options can share a spelling and differ in meaning, so the meaning that most commands give it wins. */
function commonFlags(commands: CommandNode[]): Flag[] {
  const flags = commands.flatMap(ownFlags);
  const uses = (flag: Flag) => flags.filter((other) => describe(other) === describe(flag)).length;
  const rarestFirst = flags.filter((flag) => uses(flag) >= COMMON_FROM).sort((a, b) => uses(a) - uses(b));
  return [...new Map(rarestFirst.map((flag) => [flag.term, flag])).values()].reverse();
}

function section(command: CommandNode, common: Flag[]): string[] {
  const isCommon = (flag: Flag) => common.some((each) => describe(each) === describe(flag));
  const flags = ownFlags(command);
  const name = command.path.replace(/^\S+ /, '');
  const synopsis = [
    name,
    ...flags.filter(isCommon).map(({ spellings }) => `[${spellings.at(-1)}]`),
    command.usage.replace('[options]', '').trim(),
  ];
  const described = flags.filter((flag) => !isCommon(flag)).map(describe);
  return [
    ...(name === command.name ? [`## ${name}`] : []),
    `\`${synopsis.join(' ').trim()}\`: ${command.description}.`,
    ...(described.length > 0 ? [described.join('\n')] : []),
  ];
}

export function commandReference(root: CommandNode): string {
  const commands = root.children.flatMap(everyCommand);
  const common = commonFlags(commands);
  const paragraphs = [
    '<!-- Generated from src/cli by `npm run docs`. -->',
    '# Commands',
    '`agentguard help COMMAND` adds examples, and `agentguard --version` prints the version. A policy defaults ' +
      'to `./policy.yaml`. See also [exit codes and JSON fields](scripting.md). Several commands share these options:',
    common.map(describe).join('\n'),
    ...commands.flatMap((command) => section(command, common)),
  ];
  return `${paragraphs.join('\n\n')}\n`;
}
