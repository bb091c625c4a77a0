/** The variables through which a grant's handle reaches its clients. */
import { quote } from '../diagnostics.js';
import { Mistake, type Reporter } from '../read/reporter.js';
import { field, type YamlNode } from '../read/yaml.js';
import { entriesOf, parseVariableName, readText } from './grant-reader.js';

function parseTemplate(text: string): string {
  const [unknown] = /(?<!\$)\{(?!(?:key|url|host)\})\w*\}/.exec(text) ?? [];
  if (unknown) throw new Mistake(`${quote(unknown)} stands for nothing`, 'use {key}, {url} or {host}');
  if (/\p{Cc}/u.test(text)) throw new Mistake('this has a control character');
  return text;
}

/** npm takes a registry's token from a variable with the registry's address in its name. */
function parseNameTemplate(text: string): string {
  return /^[A-Za-z_]([\w/:.@-]|\{host\}){0,199}$/.test(text) ? text : parseVariableName(text);
}

/** `inherited` are a preset's, which the grant's own replace. */
export function readVariables(
  env: YamlNode | undefined,
  inherited: Record<string, string>,
  reporter: Reporter,
): [string, string][] {
  const own = new Map<string, string>();
  const add = (node: YamlNode | undefined, parseName: (text: string) => string, template: string): void =>
    readText(node, reporter, (text) => {
      if (own.has(parseName(text))) throw new Mistake(`${text} is set twice`);
      own.set(text, template);
    });
  add(field(env, 'key'), parseVariableName, '{key}');
  add(field(env, 'url'), parseVariableName, '{url}');
  for (const { key, value } of entriesOf(field(env, 'set'), reporter))
    add(key, parseNameTemplate, readText(value, reporter, parseTemplate) ?? '');
  const variables = [...new Map([...Object.entries(inherited), ...own])];
  const carriers = variables.filter(([, template]) => template.includes('{key}'));
  if (!env || reporter.hasErrors) return variables;
  if (carriers.length === 0)
    reporter.error(env, 'no variable gets the handle', 'add "key", or use {key} in "set"');
  else if (!carriers.some(([name]) => /^\w+$/.test(name)))
    reporter.warn(
      env,
      'sh drops a variable with such a name, so what it starts gets no handle',
      'also put the handle in a variable with a plain name; for npm, add "key: npm_config_otp"',
    );
  return variables;
}
