export const DEFAULT_TAG = 'agent';

export interface RunOptions {
  as: string;
  workspace?: string;
  fromShell?: boolean;
}

/** Parses `run [--from-shell] [--as TAG] [--workspace DIR] -- COMMAND…`; undefined for other forms. */
export function plainRun([name, ...words]: string[]): { command: string[]; options: RunOptions } | undefined {
  if (name !== 'run') return undefined;
  const options: RunOptions = { as: DEFAULT_TAG };
  if (words[0] === '--from-shell') {
    words.shift();
    options.fromShell = true;
  }
  const given = new Set<string | undefined>();
  while (words[0] === '--as' || words[0] === '--workspace') {
    const [flag, value] = words.splice(0, 2);
    if (value === undefined || value.startsWith('-') || given.has(flag)) return undefined;
    given.add(flag);
    options[flag === '--as' ? 'as' : 'workspace'] = value;
  }
  const [separator, ...command] = words;
  return separator === '--' && command.length > 0 ? { command, options } : undefined;
}
