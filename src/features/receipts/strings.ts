/** Reduces an exec's arguments and environment to what a receipt keeps. Of values, only PATH and PWD. */
import { type Bytes, fromBytes, isAscii } from '../../base/bytes.js';
import { redactArguments } from '../../base/redact.js';
import { secretValuesOf } from '../../sys/secret-detection.js';
import { sha256 } from './chain/signing.js';
import { MAX_ARGV_BYTES, MAX_PATH_VARIABLE_BYTES, MAX_VARIABLE_NAME_BYTES, MAX_VARIABLES } from './limits.js';
import { isSteering } from './steering.js';

const MAX_SECRETS = 256;

export interface Environment {
  names: string[];
  hasAllNames: boolean;
  /** The value of PATH: null if it was unset, undefined if it is not known. */
  path: string | null | undefined;
  pwd: Bytes | undefined;
  /** Undefined if they are not all known. The arguments cannot be redacted then, and are not stored. */
  secrets: Bytes[] | undefined;
  /** The variables that change what a program runs. Each has its value's SHA-256, which is not stored. */
  steering: Map<Bytes, string>;
}

export const UNKNOWN_ENVIRONMENT: Environment = {
  names: [],
  hasAllNames: false,
  path: undefined,
  pwd: undefined,
  secrets: undefined,
  steering: new Map(),
};

export function readEnvironment(block: Bytes, harmless?: Map<Bytes, true>): Environment {
  const values = new Map<Bytes, Bytes>();
  for (const variable of block.split('\0')) {
    const equals = variable.indexOf('=');
    const name = variable.slice(0, equals);
    // If a name is set twice, keep the first value, as getenv does.
    if (equals > 0 && !values.has(name)) values.set(name, variable.slice(equals + 1));
  }
  const names = [...values.keys()].filter(({ length }) => length <= MAX_VARIABLE_NAME_BYTES);
  const path = values.get('PATH');
  const secrets = secretValuesOf(values, harmless);
  const steering = names.filter((name) => isSteering(name) && values.get(name)).slice(0, MAX_VARIABLES);
  return {
    names: names.sort().slice(0, MAX_VARIABLES).map(fromBytes),
    hasAllNames: names.length === values.size && names.length <= MAX_VARIABLES,
    path: path === undefined ? null : path.length <= MAX_PATH_VARIABLE_BYTES ? fromBytes(path) : undefined,
    pwd: values.get('PWD'),
    secrets: secrets.length <= MAX_SECRETS ? secrets : undefined,
    steering: new Map(steering.map((name) => [name, sha256(values.get(name) as Bytes)])),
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
    sha256: sha256(isAscii(joined) ? joined : Buffer.from(joined, 'latin1')),
  };
}
