import { type Command, Option } from 'commander';
import { ASKING_VERDICTS } from '../../core/journal/event.js';
import { exitWith, report } from '../program.js';

const TIME = 'an age such as 30s, 10m, 2h or 7d, or an ISO 8601 time';

function selecting(command: Command): Command {
  return command
    .option('--since <time>', `only from then on: ${TIME}`)
    .option('--until <time>', 'only up to then, written as for --since')
    .option('--tag <tag>', 'only neighbourhoods with this tag')
    .option('--neighbourhood <id>', 'only this one, and those nested in it');
}

export function addJournalCommands(): void {
  selecting(
    report(
      'log',
      'show what was denied, or would have been',
      'agentguard log --since 10m --verdict denied',
      'agentguard log --all --follow',
    ),
  )
    .addOption(
      new Option('--verdict <verdict>', 'only these').choices([
        'denied',
        'would-deny',
        'allowed',
        ...ASKING_VERDICTS,
      ]),
    )
    .option('--rule <text>', 'only rules whose id or sentence holds this text')
    .addOption(new Option('-a, --all', 'show allowed acts too').conflicts('verdict'))
    .option('-w, --wide', "one whole line for each event, with the rule's reason")
    .option('-f, --follow', 'keep printing new events')
    .action(async (options) => exitWith(await (await import('./log.js')).log(options)));

  report('why', 'say what you were just denied, by which rule, and why', 'agentguard why')
    .option('--since <time>', `how far back to look: ${TIME}`, '15m')
    .option('--hook', "answer as a harness's hook, with each denial once")
    .action(async (options) => exitWith(await (await import('./why.js')).why(options)));

  report(
    'hook [harness...]',
    'have claude, codex or gemini tell its model why an act was denied; by default, each that has settings',
    'agentguard hook claude',
  )
    .option('--remove', 'take the hook out again')
    .action(async (names, options) => exitWith((await import('../hooks/hook.js')).hook(names, options)));

  selecting(
    report(
      'replay [policy]',
      'show what a policy would newly deny and allow in the journal; exit 1 if anything is newly denied',
      'agentguard replay draft.yaml --since 1d',
    ),
  ).action(async (path, options) => exitWith(await (await import('./replay.js')).replay(path, options)));

  selecting(
    report(
      'suggest [policy]',
      'print the policy, with what it takes to let the recorded work through',
      'agentguard suggest --since 1d >draft.yaml',
    ),
  )
    .option('--approvals', 'add only what people have approved')
    .action(async (path, options) => exitWith(await (await import('./suggest.js')).suggest(path, options)));

  selecting(
    report('report', 'write the journal as one HTML page', 'agentguard report --since 1d -o report.html'),
  )
    .option('-o, --output <file>', 'write to this file, not to standard output')
    .action(async (options) => exitWith(await (await import('./report.js')).report(options)));
}
