import { Argument } from 'commander';
import { command, exitWith } from '../program.js';

export function addClassifierCommands(): void {
  const classifier = command(
    'classifier',
    'see why a program was tagged, or teach the classifier one of your own',
    'agentguard classifier explain 4242',
    'agentguard classifier record agent -- my-agent "fix the tests"',
    'agentguard classifier train recordings.jsonl',
    'sudo agentguard classifier use classifier-model.json',
  ).enablePositionalOptions();
  const load = () => import('./classifier.js');

  classifier
    .command('explain <pid>')
    .description('show what the classifier takes a running process for, and on what evidence')
    .option('--json', 'print JSON, one object a line')
    .action(async (pid, options) => exitWith(await (await load()).explainProcess(pid, options)));

  classifier
    .command('record')
    .description("run a command, and add the sensor's account of it to a file")
    .usage('[options] <label> -- <command...>')
    .addArgument(new Argument('<label>', 'what it is').choices(['agent', 'browser', 'dev tool', 'none']))
    .argument('<command...>', 'the program and its arguments')
    .option('-o, --output <file>', 'the file to add to', 'recordings.jsonl')
    .option('--name <name>', "the program's name, the same for all its runs (default: the command's)")
    .action(async (label, argv, options) => exitWith(await (await load()).record(label, argv, options)));

  classifier
    .command('train [recordings...]')
    .description('train a model on the built-in examples and these files')
    .option('-o, --output <file>', 'the model to write', 'classifier-model.json')
    .option('--json', 'print JSON, one object a line')
    .action(async (files, options) => exitWith((await load()).trainModel(files, options)));

  classifier
    .command('use [model]')
    .description('have the daemon use this model from now on (root)')
    .option('--built-in', 'go back to the built-in model')
    .action(async (file, options) => exitWith(await (await load()).useModel(file, options)));
}
