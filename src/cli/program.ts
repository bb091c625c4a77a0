/** The root command, and the helpers that declare subcommands. */
import { Command, type Option } from 'commander';
import { version } from '../sys/release.js';

/** Refuses a second value for an option, where commander would keep one value and drop the other. */
class StrictCommand extends Command {
  override createCommand(name?: string): Command {
    return new StrictCommand(name);
  }

  override addOption(option: Option): this {
    // This listener comes before commander's own, so it still sees the earlier value.
    if (option.required || option.optional)
      this.on(`option:${option.name()}`, () => this.refuseRepeat(option));
    return super.addOption(option);
  }

  private refuseRepeat(option: Option): void {
    const name = option.attributeName();
    for (let holder: Command | null = this; holder; holder = holder.parent) {
      const collects = holder === this && Array.isArray(this.getOptionValue(name));
      if (holder.getOptionValueSource(name) === 'cli' && !collects)
        this.error(`error: option '${option.flags}' was given twice`);
    }
  }
}

/** The parser of an option that may be repeated. */
export function collect(value: string, earlier: string[] = []): string[] {
  return [...earlier, value];
}

export const program: Command = new StrictCommand('agentguard')
  .description('Holds AI agents to a policy in plain sentences, enforced by the kernel.')
  .version(version())
  .enablePositionalOptions()
  .showSuggestionAfterError()
  .exitOverride()
  .addHelpText(
    'after',
    '\nExample:\n  agentguard init\n  sudo agentguard apply\n  claude\n  agentguard log\n\n' +
      'Exit codes: 0 yes, 1 no, 2 bad usage or policy, 3 cannot do it here.',
  );

export function command(usage: string, description: string, ...examples: string[]): Command {
  return program
    .command(usage)
    .description(description)
    .addHelpText('after', `\nExample:\n${examples.map((example) => `  ${example}`).join('\n')}`);
}

/** Declares a command that also takes --json. */
export function report(usage: string, description: string, ...examples: string[]): Command {
  return command(usage, description, ...examples).option('--json', 'print JSON, one object a line');
}

export function exitWith(code: number): void {
  process.exitCode = code;
}
