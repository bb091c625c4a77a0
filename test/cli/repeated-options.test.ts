import type { Command } from 'commander';
import { expect, test } from 'vitest';
import '../../src/cli/commands.js';
import { program } from '../../src/cli/program.js';

function leavesOf(command: Command, path: string[]): [string[], Command][] {
  const below = command.commands.flatMap((child) => leavesOf(child, [...path, child.name()]));
  return path.length > 0 ? [[path, command], ...below] : below;
}

const COMMANDS = leavesOf(program, []);
let given: Record<string, unknown> = {};
for (const [, command] of COMMANDS) {
  command.configureOutput({ writeErr: () => {} }).action(() => {
    given = command.optsWithGlobals();
  });
}

function outcomeOf(words: string[], name: string): unknown {
  try {
    program.parse(words, { from: 'user' });
    return given[name];
  } catch (error) {
    return (error as Error).message;
  }
}

test('every option with a value keeps both of two values, or refuses the second', () => {
  const collected: string[] = [];
  for (const [path, command] of COMMANDS) {
    for (const option of command.options.filter(({ required }) => required)) {
      const [first = '1', second = '2'] = option.argChoices ?? [];
      const operands = command.registeredArguments.filter(({ required }) => required).map(() => 'x');
      const words = [...path, `${option.long}=${first}`, `${option.long}=${second}`, ...operands];
      const outcome = outcomeOf(words, option.attributeName());
      if (Array.isArray(outcome)) collected.push(`${path.join(' ')} ${option.long} ${outcome}`);
      expect([[first, second], `error: option '${option.flags}' was given twice`]).toContainEqual(outcome);
    }
  }
  expect(collected).toContain('verify --ran 1,2');
});

test('an option cannot be given to both a command and its subcommand', () => {
  expect(outcomeOf(['receipts', '--since=1h', 'export', '--since=2h'], 'since')).toContain('given twice');
  expect(outcomeOf(['receipts', '--key=a', 'check', '--key=b'], 'key')).toContain('given twice');
  expect(outcomeOf(['receipts', 'export', '--since=2h'], 'since')).toBe('2h');
});
