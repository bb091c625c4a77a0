/** `{name}` in a word of an action's command line. `${name}` is a shell's own, and `\{` is a plain brace. */
const PLACEHOLDER = /\\\{|(?<!\$)\{([A-Za-z_][\w-]*)\}/g;

export function placeholdersIn(word: string): string[] {
  return [...word.matchAll(PLACEHOLDER)].flatMap(([, name]) => name ?? []);
}

export function fillPlaceholders(word: string, values: Map<string, string>): string {
  return word.replace(PLACEHOLDER, (_, name?: string) =>
    name === undefined ? '{' : (values.get(name) ?? ''),
  );
}
