import { CommandError, EXIT } from './exit.js';

export function requireRoot(command: string): void {
  if (process.geteuid?.() !== 0)
    throw new CommandError(`${command} needs root; run "sudo agentguard ${command}"`, EXIT.cannot);
}
