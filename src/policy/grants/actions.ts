/** The `actions` section: fixed command lines that `do` runs outside the caller's neighbourhood. */
import { didYouMean } from '../../base/did-you-mean.js';
import { quote } from '../diagnostics.js';
import type { ActionGrant } from '../model.js';
import { Mistake, type Reporter } from '../read/reporter.js';
import { field, pairsOf, type TextNode, textField, type YamlNode } from '../read/yaml.js';
import type { ArgumentReader } from './action-arguments.js';
import {
  entriesOf,
  type GrantContext,
  parseAccountName,
  parseDuration,
  parseGrantName,
  parseVariableName,
  readEach,
  readGrant,
  readText,
} from './grant-reader.js';
import { placeholdersIn } from './placeholders.js';

const DEFAULT_TIMEOUT_SECONDS = 5 * 60;
const INTERPRETER = /(^|\/)((ba|da|z|k|fi|t?c|a)?sh|su|runuser|python[\d.]*|perl|ruby|node)$/;
const INTRODUCES_SCRIPT = /^(-[a-z]*[ce]|--command|--eval)$/;

function checkProgram(word: string): void {
  if (placeholdersIn(word).length > 0)
    throw new Mistake('an argument cannot choose the program', 'give each program an action of its own');
  if (!word.startsWith('/')) throw new Mistake(`${quote(word)} is not a full path`, 'start it with /');
}

function checkWord(word: string, before: string[], names: string[]): void {
  const placeholders = placeholdersIn(word);
  const unknown = placeholders.find((name) => !names.includes(name));
  if (unknown !== undefined) {
    const plain = 'for a plain brace, write \\{';
    throw new Mistake(
      `"args" has no ${quote(unknown)}`,
      names.length > 0 ? `${didYouMean(unknown, names, 'it has')} (${plain})` : `add it; ${plain}`,
    );
  }
  if (placeholders.length === 0) return;
  if (/^-+\{/.test(word)) throw new Mistake('an argument cannot choose an option', 'write --option={name}');
  const interpreter = before.findIndex((each) => INTERPRETER.test(each));
  // After an option such as -c, the interpreter's script is the first word that is not an option.
  const between = before.slice(interpreter + 1);
  const announced = between.findIndex((each) => INTRODUCES_SCRIPT.test(each));
  if (interpreter >= 0 && announced >= 0 && between.slice(announced).every((each) => each.startsWith('-'))) {
    throw new Mistake(
      'this would make an argument part of a script',
      `pass it after the script: [/bin/sh, -c, 'deploy "$1"', sh, "{${placeholders[0]}}"]`,
    );
  }
}

function readCommand(run: YamlNode | undefined, names: string[], reporter: Reporter): string[] {
  const words: string[] = [];
  readEach(run?.kind === 'sequence' ? run : undefined, reporter, (word) => {
    const before = words.slice();
    words.push(word);
    if (word.includes('\0')) throw new Mistake('a command line cannot hold a NUL');
    if (before.length === 0) checkProgram(word);
    else checkWord(word, before, names);
  });
  return words;
}

function readAction(
  key: TextNode,
  node: YamlNode,
  context: GrantContext,
  reader?: ArgumentReader,
): ActionGrant {
  const { reporter } = context;
  const grant = readGrant(key, node, context);
  const declared = entriesOf(field(node, 'args'), reporter);
  const args = new Map(reader ? declared.map(({ key, value }) => [key.text, reader.read(value)]) : []);
  const run = readCommand(field(node, 'run'), [...args.keys()], reporter);
  const used = run.flatMap(placeholdersIn);
  for (const { key: name } of declared.filter(({ key }) => !used.includes(key.text) && !reporter.hasErrors))
    reporter.warn(
      name,
      `"run" does not use ${quote(name.text)}`,
      `put "{${name.text}}" in it, or remove this`,
    );

  const userNode = textField(node, 'user');
  const user = readText(userNode, reporter, parseAccountName) ?? '';
  if (userNode && grant.users.includes(user)) {
    reporter.warn(
      userNode,
      "the action runs as its caller's own user, whose files and settings the caller can change",
      'give it a user of its own',
    );
  }
  const secrets = entriesOf(field(node, 'secrets'), reporter).map(({ key, value }): [string, string] => [
    readText(key, reporter, parseVariableName) ?? '',
    readText(value, reporter, parseGrantName) ?? '',
  ]);
  const timeoutSeconds = readText(field(node, 'timeout'), reporter, parseDuration) ?? DEFAULT_TIMEOUT_SECONDS;
  return { ...grant, run, args, user, secrets, timeoutSeconds };
}

export async function readActions(
  section: YamlNode | undefined,
  context: GrantContext,
): Promise<Map<string, ActionGrant>> {
  const actions = entriesOf(section, context.reporter);
  const reader = actions.some(({ value }) => pairsOf(field(value, 'args')).length > 0)
    ? new (await import('./action-arguments.js')).ArgumentReader(context.reporter)
    : undefined;
  return new Map(actions.map(({ key, value }) => [key.text, readAction(key, value, context, reader)]));
}
