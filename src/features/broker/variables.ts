import type { SecretGrant } from '../../policy/model.js';

/** The variables that point a program at the gateway. */
export function variablesOf(
  { variables, upstream }: SecretGrant,
  key: string,
  port: number,
): [string, string][] {
  const host = `127.0.0.1:${port}`;
  const values = { key, host, url: `http://${host}${upstream.path}` };
  const fill = (template: string): string =>
    template.replace(/(?<!\$)\{(key|host|url)\}/g, (_, name: keyof typeof values) => values[name]);
  return variables.map(([name, template]) => [fill(name), fill(template)]);
}
