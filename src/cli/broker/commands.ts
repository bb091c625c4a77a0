import type { Command } from 'commander';
import { command, exitWith, report } from '../program.js';

function subcommand(parent: Command, usage: string, description: string): Command {
  return parent.command(usage).description(description).option('--json', 'print JSON, one object a line');
}

function addSecretCommands(): void {
  const secret = command(
    'secret',
    "keep the values of the policy's secrets: as root the machine's, and otherwise your own",
    'agentguard secret import github -- gh auth token',
    'sudo agentguard secret add anthropic <key.txt',
    'sudo agentguard secret add deploy --from-command -- /usr/bin/vault kv get -field=token kv/deploy',
    'sudo agentguard secret list',
  );
  const load = () => import('./secret.js');

  subcommand(secret, 'add <name> [command...]', 'store or replace a secret, read from standard input')
    .usage('[options] <name> [--from-command -- <command...>]')
    .option('--from-command', 'store this command instead, and run it as root whenever the value is needed')
    .action(async (name, argv, options) => exitWith(await (await load()).addSecret(name, argv, options)));
  subcommand(
    secret,
    'import <name> [command...]',
    "store a value from a variable, a file or a command; by default, the preset's",
  )
    .usage('[options] <name> [-- <command...>]')
    .option('--env <variable>', 'read this variable')
    .option('--file <path>', 'read this file')
    .action(async (name, argv, options) => exitWith(await (await load()).importSecret(name, argv, options)));
  subcommand(secret, 'list', 'show the names of the secrets and what uses them').action(async (options) =>
    exitWith(await (await load()).listSecrets(options)),
  );
  subcommand(secret, 'remove <name>', 'delete a secret').action(async (name, options) =>
    exitWith(await (await load()).removeSecret(name, options)),
  );
}

function addLeaseCommands(): void {
  const load = () => import('./lease.js');
  const lease = report(
    'lease [secret...]',
    'print the variables that let this neighbourhood use its secrets; or list or revoke leases',
    'eval "$(agentguard lease)"',
    'agentguard lease list',
    'agentguard lease revoke 3',
  ).action(async (secrets, options) => exitWith(await (await load()).takeLeases(secrets, options)));

  subcommand(lease, 'list', 'show the leases').action(async (_, self) =>
    exitWith(await (await load()).listLeases(self.optsWithGlobals())),
  );
  subcommand(lease, 'revoke <id>', 'end a lease; its neighbourhood gets no other for that secret').action(
    async (id, _, self) => exitWith(await (await load()).revokeLease(id, self.optsWithGlobals())),
  );
}

export function addBrokerCommands(): void {
  addSecretCommands();
  addLeaseCommands();
  report(
    'do [action] [key=value...]',
    "have the broker run one of the policy's actions; with no action, list those that are granted",
    'agentguard do deploy env=staging',
  ).action(async (action, words, options) =>
    exitWith(await (await import('./do.js')).doAction(action, words, options)),
  );
}
