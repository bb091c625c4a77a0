/** Reads a git config file from disk, without running git. */
import type { Bytes } from '../../base/bytes.js';
import { readRegularFile } from '../regular-file.js';
import { type Variable, variablesIn } from './config-syntax.js';

const MAX_CONFIG_BYTES = 1 << 20;

/** A file that is missing or closed to the caller has no variables. Throws if it is invalid or too large. */
export function readConfigFile(file: Bytes): Variable[] {
  const contents = readRegularFile(file, MAX_CONFIG_BYTES + 1);
  if (contents && contents.length > MAX_CONFIG_BYTES) throw new Error('the config is too large');
  return variablesIn(contents?.toString('latin1') ?? '');
}
