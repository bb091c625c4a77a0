import { CommandError, EXIT } from '../exit.js';

export function parsePid(written: string): number {
  if (/^[1-9]\d{0,8}$/.test(written)) return Number(written);
  throw new CommandError(`"${written}" is not a process id; "ps x" lists them`, EXIT.usage);
}
