export const DEFAULT_TAG = 'agent';

export interface RunOptions {
  as: string;
  workspace?: string;
}

/** Reads `run [--as TAG] [--workspace DIR] -- COMMAND…`. Any other spelling is left to the parser. */
export function plainRun([name, ...words]: string[]): { command: string[]; options: RunOptions } | undefined {
  if (name !== 'run') return undefined;
  const options: RunOptions = { as: DEFAULT_TAG };
  while (words[0] === '--as' || words[0] === '--workspace') {
    const [flag, value] = words.splice(0, 2);
    if (value === undefined || value.startsWith('-')) return undefined;
    options[flag === '--as' ? 'as' : 'workspace'] = value;
  }
  const [separator, ...command] = words;
  return separator === '--' && command.length > 0 ? { command, options } : undefined;
}
