import { command, exitWith, report } from '../program.js';

const TIME = 'a time such as 30s, 10m, 2h or 7d';

export function addApprovalCommands(): void {
  const answers = () => import('./answer.js');
  const lists = () => import('./list.js');

  report('requests', 'list what agents have asked for, and still wait for', 'agentguard requests').action(
    async (options) => exitWith(await (await lists()).listRequests(options)),
  );

  report(
    'ask <verb> <target>',
    'from inside a neighbourhood, ask for an act and wait; exit 0 once it is approved, 1 if refused or out of time',
    'agentguard ask connect docs.example:443 --because "the API reference is there"',
    'agentguard ask become root --wait 10m',
  )
    .option('--because <text>', 'what to tell the person')
    .option('--wait <time>', `how long to wait: ${TIME}`, '90s')
    .action(async (verb, target, options) =>
      exitWith(await (await import('./ask.js')).askFor(verb, target, options)),
    );

  report(
    'allow <id|verb> [target]',
    "approve a request for that agent's tree; or an act, ahead, for your agents in this workspace",
    'agentguard allow 3 --for 1h',
    'agentguard allow 3 --project',
    'agentguard allow connect localhost:5432',
  )
    .option('--for <time>', `end it after ${TIME}`)
    .option('--project', "with an id: for all of that user's agents in that workspace, running or future")
    .option('--port <port>', 'with the id of a look-up: open this port, and not 80 and 443')
    .option('--directory', 'with the id of a file: approve the directory that it is in')
    .action(async (first, target, options) =>
      exitWith(await (await answers()).allow(first, target, options)),
    );

  report('deny <id>', 'refuse a request', 'agentguard deny 3 --because "use the local copy"')
    .option('--because <text>', 'what to tell the agent')
    .action(async (id, options) => exitWith(await (await answers()).deny(id, options)));

  report(
    'approvals',
    'list the approvals that hold, or end one',
    'agentguard approvals',
    'agentguard approvals revoke 3',
  )
    .action(async (options) => exitWith(await (await lists()).listApprovals(options)))
    .command('revoke <id>')
    .description('end an approval')
    .option('--json', 'print JSON, one object a line')
    .action(async (id, _, self) => exitWith(await (await answers()).revoke(id, self.optsWithGlobals())));

  command(
    'watch',
    'show agents, denials and requests as they come, with keys to answer',
    'agentguard watch',
  ).action(async () => exitWith(await (await import('../watch/watch.js')).watch()));
}
