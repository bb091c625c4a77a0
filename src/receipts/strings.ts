/** What a receipt keeps of an exec's arguments and environment. No other value of a variable leaves this file. */
import { createHash } from 'node:crypto';
import { fromBytes } from '../policy/bytes.js';
import type { Bytes } from '../policy/model.js';
import { MAX_ARGV_BYTES, MAX_PATH_VARIABLE_BYTES, MAX_VARIABLE_NAME_BYTES, MAX_VARIABLES } from './limits.js';
import { isSecretVariable, redactArguments } from './redact.js';

const MAX_SECRETS = 64;

export interface Environment {
  names: string[];
  hasAllNames: boolean;
  /** Undefined if it is not known. */
  path: string | null | undefined;
  pwd: Bytes | undefined;
  secrets: Bytes[];
}

export const UNKNOWN_ENVIRONMENT: Environment = {
  names: [],
  hasAllNames: false,
  path: undefined,
  pwd: undefined,
  secrets: [],
};

export function readEnvironment(block: Bytes): Environment {
  const values = new Map<Bytes, Bytes>();
  for (const variable of block.split('\0')) {
    const equals = variable.indexOf('=');
    const name = variable.slice(0, equals);
    // Of two with one name, getenv finds the first.
    if (equals > 0 && !values.has(name)) values.set(name, variable.slice(equals + 1));
  }
  const names = [...values.keys()].filter(({ length }) => length <= MAX_VARIABLE_NAME_BYTES);
  const path = values.get('PATH');
  return {
    names: names.sort().slice(0, MAX_VARIABLES).map(fromBytes),
    hasAllNames: names.length === values.size && names.length <= MAX_VARIABLES,
    path: path === undefined ? null : path.length <= MAX_PATH_VARIABLE_BYTES ? fromBytes(path) : undefined,
    pwd: values.get('PWD'),
    secrets: [...values]
      .flatMap(([name, value]) => (isSecretVariable(name, value) ? value : []))
      .slice(0, MAX_SECRETS),
  };
}

/** The digest is of the redacted arguments, or a weak password could be guessed from it. */
export function readArguments(
  block: Bytes,
  secrets: Bytes[],
): { argv: string[]; isWhole: boolean; sha256: string } {
  const redacted = redactArguments(block.split('\0').slice(0, -1), secrets);
  const joined = redacted.map((argument) => `${argument}\0`).join('');
  const isWhole = joined.length <= MAX_ARGV_BYTES;
  return {
    argv: (isWhole ? redacted : joined.slice(0, MAX_ARGV_BYTES).split('\0')).map(fromBytes),
    isWhole,
    sha256: createHash('sha256').update(joined, 'latin1').digest('hex'),
  };
}
