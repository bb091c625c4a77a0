import { spawnSync } from 'node:child_process';
import { Command } from 'commander';
import { expect, test } from 'vitest';
import { commandTree, everyCommand } from '../../packaging/command-tree.js';
import { bashCompletion } from '../../packaging/completions.js';
import { manualPage } from '../../packaging/manual.js';
import '../../src/cli/commands.js';
import { program } from '../../src/cli/program.js';

const tree = commandTree(program);

/** What bash offers for the last word. */
function complete(line: string): string[] {
  const script = `${bashCompletion(tree)}
    _command_offset() { COMPREPLY=("command at $1"); }
    COMP_WORDS=("$@") COMP_CWORD=$(($# - 1)); _agentguard; printf '%s\\n' "\${COMPREPLY[@]}"`;
  const { stdout, stderr } = spawnSync('bash', ['-c', script, 'bash', ...line.split(' ')], {
    encoding: 'utf8',
  });
  expect(stderr).toBe('');
  return stdout.split('\n').filter(Boolean);
}

test('bash completes commands, subcommands and the flags of each', () => {
  expect(complete('agentguard ')).toEqual(program.commands.map((command) => command.name()));
  expect(complete('agentguard appl')).toEqual(['apply']);
  expect(complete('agentguard apply --a')).toEqual(['--audit']);
  expect(complete('agentguard receipts --since 1h ex')).toEqual(['export']);
  expect(complete('agentguard receipts show --f')).toEqual(['--from']);
});

test("bash leaves files, values and a wrapped command's words to others", () => {
  expect(complete('agentguard apply ')).toEqual([]);
  expect(complete('agentguard receipts --from ')).toEqual([]);
  expect(complete('agentguard receipts --from show ex')).toEqual(['export']);
  expect(complete('agentguard run --as agent -- git --')).toEqual(['command at 5']);
});

test('the manual page has every command, with its flags and examples', () => {
  const page = manualPage(tree, '1.2.3').replaceAll('\\-', '-');
  for (const { path } of everyCommand(tree).slice(1)) expect(page).toContain(`.SS ${path} `);
  expect(page).toMatch(
    /\.SS agentguard apply .*\n.*\n(.*\n)*?\\fB-y, --yes\\fR\n(.*\n)*?sudo agentguard apply policy.yaml\n/,
  );
});

test('help text cannot become a roff request, and a hidden command stays hidden', () => {
  const odd = new Command('agentguard');
  odd.command('odd').description(".so /etc/passwd\n'br \\fB é");
  odd.command('secret', { hidden: true });
  const page = manualPage(commandTree(odd), '1');
  expect(page).toContain('\n\\&.so /etc/passwd\n\\(aqbr \\efB \\[u00E9]\n');
  expect(page).not.toContain('agentguard secret');
});
