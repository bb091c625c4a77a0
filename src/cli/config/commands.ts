import { command, exitWith } from '../program.js';

export function addConfigCommands(): void {
  const config = command(
    'config',
    "show and trust what agents' configuration files would execute",
    'agentguard config list',
    'agentguard config trust .mcp.json',
    'agentguard config history --since 1d',
  );
  const report = (usage: string, description: string) =>
    config.command(usage).description(description).option('--json', 'print JSON, one object a line');

  report(
    'list [dir]',
    'show every entry that runs a command or grants a permission there (default: here)',
  ).action(async (directory, options) =>
    exitWith(await (await import('./list.js')).list(directory, options)),
  );

  report(
    'trust [paths...]',
    "show these files' entries, or a directory's, and let agents load them (default: this project)",
  )
    .option('-y, --yes', 'do not ask')
    .action(async (paths, options) => exitWith(await (await import('./trust.js')).trust(paths, options)));

  report(
    'untrust [paths...]',
    'withdraw trust from these files, or from all in a directory (default: this project)',
  ).action(async (paths, options) => exitWith(await (await import('./trust.js')).untrust(paths, options)));

  report('history [path]', 'show each change to an entry, and who made it')
    .option('--since <time>', 'an age such as 10m, or a time')
    .action(async (path, options) => exitWith(await (await import('./history.js')).history(path, options)));

  report(
    'prepare [dir]',
    "create the empty files and directories that Claude Code's own sandbox mounts over",
  ).action(async (directory, options) =>
    exitWith((await import('./prepare.js')).prepare(directory, options)),
  );
}
