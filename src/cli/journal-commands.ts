import { Option } from 'commander';
import { exitWith, report } from './program.js';

export function addJournalCommands(): void {
  report('log', 'show what was denied, or would have been', 'agentguard log --since 10m --verdict denied')
    .option('-f, --follow', 'keep printing new events')
    .option('--since <time>', 'an age such as 30s, 10m, 2h or 7d, or an ISO 8601 time')
    .addOption(new Option('--verdict <verdict>', 'only these').choices(['denied', 'would-deny', 'allowed']))
    .action(async (options) => exitWith(await (await import('./log.js')).log(options)));
}
