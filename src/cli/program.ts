/** What each group of commands is declared with. */
import { Command } from 'commander';
import { version } from '../host/release.js';

export const program = new Command('agentguard')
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

/** A command that reports. */
export function report(usage: string, description: string, ...examples: string[]): Command {
  return command(usage, description, ...examples).option('--json', 'print JSON, one object a line');
}

export function exitWith(code: number): void {
  process.exitCode = code;
}
