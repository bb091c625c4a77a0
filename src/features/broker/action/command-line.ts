/** Builds an action's command line from the policy's template and the caller's checked arguments. */
import { didYouMean } from '../../../base/did-you-mean.js';
import { quote } from '../../../policy/diagnostics.js';
import { fillPlaceholders, placeholdersIn } from '../../../policy/grants/placeholders.js';
import type { ActionGrant } from '../../../policy/model.js';

/** The message never quotes a value, since it goes into the journal. */
export class BadArguments extends Error {}

function readGiven({ name: action, args }: ActionGrant, words: string[]): Map<string, string> {
  const given = new Map<string, string>();
  for (const word of words) {
    const equals = word.indexOf('=');
    const name = word.slice(0, equals);
    if (args.size === 0) throw new BadArguments(`"${action}" takes no argument`);
    if (equals < 1)
      throw new BadArguments(`write each argument as KEY=VALUE; the keys are ${[...args.keys()].join(', ')}`);
    if (!args.has(name))
      throw new BadArguments(
        `"${action}" has no argument ${quote(name)}; ${didYouMean(name, args.keys(), 'it has')}`,
      );
    if (given.has(name)) throw new BadArguments(`"${name}" is given twice`);
    given.set(name, word.slice(equals + 1));
  }
  return given;
}

/** Each word of the template stays one argument, whatever value is put in it. */
export function commandLineOf(action: ActionGrant, words: string[]): string[] {
  const values = readGiven(action, words);
  for (const [name, { fallback, faultOf }] of action.args) {
    const value = values.get(name) ?? fallback;
    if (value === undefined) throw new BadArguments(`"${action.name}" needs ${name}=VALUE`);
    const fault = faultOf(value);
    if (fault) throw new BadArguments(`"${name}" ${fault}`);
    values.set(name, value);
  }
  return action.run.map((template) => {
    const word = fillPlaceholders(template, values);
    if (word.startsWith('-') && !template.startsWith('-'))
      throw new BadArguments(
        `"${placeholdersIn(template)[0]}" would start with "-", and be taken for an option`,
      );
    return word;
  });
}
