/** Declares every command. Each one's code is imported only when it runs, to keep start-up fast. */
import { Option } from 'commander';
import { addApprovalCommands } from './approvals/commands.js';
import { addBrokerCommands } from './broker/commands.js';
import { addConfigCommands } from './config/commands.js';
import { addIncidentCommands } from './incidents/commands.js';
import { addJournalCommands } from './journal/commands.js';
import { command, exitWith, report } from './program.js';
import { addReceiptCommands } from './receipts/commands.js';
import { DEFAULT_TAG } from './run/plain-run.js';
import { addClassifierCommands } from './tags/commands.js';

report('init [policy]', 'write a starter policy, by default to ./policy.yaml', 'agentguard init')
  .option('--force', 'overwrite the file if it exists')
  .action(async (path, options) => exitWith(await (await import('./policy/init.js')).init(path, options)));

report(
  'check [policy]',
  'validate and compile a policy or a layer, and run its tests; exit 1 if one fails',
  'agentguard check policy.yaml',
).action(async (path, options) => exitWith(await (await import('./policy/check.js')).check(path, options)));

report(
  'explain <verb> <target>',
  'give the verdict on one act and the rule behind it, without a kernel; exit 1 if denied',
  'agentguard explain --as agent write ~/.aws/credentials',
  'agentguard explain --as agent connect api.github.com:443',
)
  .option('--policy <policy>', 'the policy file (default: the applied policy, or else ./policy.yaml)')
  .option('--as <tag>', 'the tag of whoever acts (default: agent)')
  .option('--workspace <dir>', 'their workspace (default: inferred as by run)')
  .action(async (verb, target, options) =>
    exitWith(await (await import('./policy/explain.js')).explain(verb, target, options)),
  );

report('lists [name...]', 'show the lists, or what one holds', 'agentguard lists credential files')
  .option('--policy <policy>', 'the policy file (default: ./policy.yaml, if there is one)')
  .action(async (name, options) => exitWith(await (await import('./policy/lists.js')).lists(name, options)));

report(
  'doctor',
  'say whether this kernel can enforce, and how to fix it; exit 3 if not',
  'agentguard doctor',
  'sudo agentguard doctor --fix',
)
  .addOption(
    new Option('--fix', 'show the change that turns the BPF LSM on at boot, and ask (root)').conflicts(
      'json',
    ),
  )
  .addOption(new Option('--undo', 'take that change back (root)').conflicts(['json', 'fix']))
  .option('-y, --yes', 'do not ask')
  .action(async (options) => exitWith(await (await import('./lifecycle/doctor.js')).doctor(options)));

report(
  'apply [policy]',
  'enforce a policy, in one step and, with systemd, through reboots (root)',
  'sudo agentguard apply policy.yaml',
  'sudo agentguard apply --audit stricter.yaml',
)
  .option('--audit', 'a dry run beside the enforced policy: log what would be denied, and block nothing')
  .option('-y, --yes', 'do not ask before loosening the policy')
  .action(async (path, options) =>
    exitWith(await (await import('./lifecycle/apply.js')).apply(path, options)),
  );

report(
  'off',
  'remove everything from the kernel, stop the daemon and remove its service (root)',
  'sudo agentguard off',
)
  .option('--audit', 'end only the dry run')
  .action(async (options) => exitWith(await (await import('./lifecycle/off.js')).off(options)));

report(
  'reload',
  'load the stored policy again, with this release; exit 1 if there is none (root)',
  'sudo agentguard reload',
).action(async (options) => exitWith(await (await import('./lifecycle/reload.js')).reload(options)));

export const run = command(
  'run <command...>',
  "run a command in a new neighbourhood; the terminal, signals and exit status are the command's own",
  'agentguard run -- claude',
  'agentguard run --as "dev tool" --workspace ~/src/app -- npm test',
)
  .usage('[options] -- <command...>')
  .option('--as <tag>', 'the tag to give it', DEFAULT_TAG)
  .option('--workspace <dir>', 'its workspace (default: this directory, or the git work tree around it)')
  .option(
    '--from-shell',
    'for shell-init: start it plainly if no policy is loaded, or if it is no known agent',
  )
  .passThroughOptions()
  .action(async (argv, options) => (await import('./run/run.js')).run(argv, options));

command(
  'shell-init <shell>',
  'print functions for bash, zsh, fish or sh that send a plainly typed agent through run',
  'eval "$(agentguard shell-init bash)"',
  'agentguard shell-init fish | source',
).action(async (shell) => exitWith((await import('./run/shell-init.js')).shellInit(shell)));

report('status', 'show what is really enforced; exit 1 if nothing is', 'agentguard status').action(
  async (options) => exitWith(await (await import('./lifecycle/status.js')).status(options)),
);

report(
  'settings [file]',
  'validate and show the settings: limits on the journal and receipts, and where events and metrics go',
  'agentguard settings',
  'agentguard settings new-settings.yaml',
).action(async (file, options) =>
  exitWith((await import('./lifecycle/settings.js')).settings(file, options)),
);

report('ps', 'show the neighbourhoods, as a tree', 'agentguard ps').action(async (options) =>
  exitWith(await (await import('./tags/ps.js')).ps(options)),
);

report(
  'tag <pid> <tag...>',
  'tag a running process and its descendants (root)',
  'sudo agentguard tag 4242 agent',
)
  .option('--example <file>', 'also add the process to these recordings, for "classifier train"')
  .action(async (pid, tag, options) =>
    exitWith(await (await import('./tags/tag.js')).tag(pid, tag, options)),
  );

report(
  'untag <pid>',
  'take every tag from a process and its descendants (root)',
  'sudo agentguard untag 4242',
)
  .option('--example <file>', 'also add the process to these recordings, as "none"')
  .action(async (pid, options) => exitWith(await (await import('./tags/tag.js')).untag(pid, options)));

addApprovalCommands();
addClassifierCommands();
addJournalCommands();
addIncidentCommands();
addReceiptCommands();
addConfigCommands();
addBrokerCommands();
