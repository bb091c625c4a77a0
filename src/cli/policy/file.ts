import { constants } from 'node:fs';
import { open, stat } from 'node:fs/promises';
import { resolve } from 'node:path';
import { decode } from '../../base/decode.js';
import { type Diagnostic, formatDiagnostics, printable } from '../../policy/diagnostics.js';
import { LIMITS } from '../../policy/limits.js';
import type { Policy } from '../../policy/model.js';
import { loadPolicy, TOO_LARGE } from '../../policy/read/load.js';
import { APPLIED_POLICY, DRY_RUN_POLICY } from '../../sys/locations.js';
import { CommandError, describeSystemError, EXIT } from '../exit.js';
import { countOf, wantsColour } from '../output.js';

export const DEFAULT_POLICY_PATH = './policy.yaml';

export interface PolicyFile {
  policy: Policy;
  text: string;
  diagnostics: Diagnostic[];
}

async function readRegularFile(path: string): Promise<Buffer> {
  // Check the type before opening, since opening a device can have side effects.
  const found = await stat(path);
  if (found.isDirectory()) throw new Error('it is a directory; name the policy file in it');
  if (!found.isFile()) throw new Error('it is a pipe, socket or device; save the policy in a regular file');
  if (found.size > LIMITS.fileBytes) throw new Error(TOO_LARGE);
  // The file may be swapped or grow meanwhile, so never block on it and never read without bound.
  const file = await open(path, constants.O_RDONLY | constants.O_NONBLOCK | constants.O_NOCTTY);
  return Buffer.concat(await file.createReadStream({ end: LIMITS.fileBytes }).toArray());
}

export async function readPolicyBytes(path: string): Promise<Buffer> {
  try {
    return await readRegularFile(path);
  } catch (error) {
    const missing = (error as NodeJS.ErrnoException).code === 'ENOENT';
    const reason = missing
      ? 'no such file; "agentguard init" writes a starter policy'
      : describeSystemError(error);
    throw new CommandError(printable(`cannot read the policy ${path}: ${reason}`), EXIT.usage);
  }
}

/** Returns the text of the `.sig` file beside a policy, if there is one. */
export async function readSignature(path: string): Promise<string | undefined> {
  try {
    return decode(await readRegularFile(`${path}.sig`)).text;
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === 'ENOENT') return undefined;
    throw new CommandError(
      printable(`cannot read the signature ${path}.sig: ${describeSystemError(error)}`),
      EXIT.usage,
    );
  }
}

export function printDiagnostics(path: string, text: string, diagnostics: Diagnostic[]): void {
  const colour = wantsColour(process.stderr);
  if (diagnostics.length > 0)
    process.stderr.write(`${formatDiagnostics(path, text, diagnostics, { colour })}\n`);
}

export function invalidPolicy(path: string, diagnostics: Diagnostic[]): CommandError {
  const errors = diagnostics.filter(({ severity }) => severity === 'error').length;
  return new CommandError(`${printable(path)} has ${countOf(errors, 'error')}`, EXIT.usage);
}

export function isStoredPolicy(path: string): boolean {
  return [APPLIED_POLICY, DRY_RUN_POLICY].includes(resolve(path));
}

/** Prints the policy's errors and warnings on standard error, and ends the command if there are errors. */
export async function readPolicyFile(path: string, { warnings = true } = {}): Promise<PolicyFile> {
  const { policy, text, diagnostics } = await loadPolicy(await readPolicyBytes(path), {
    keepIdleRules: isStoredPolicy(path),
  });
  if (warnings || !policy) printDiagnostics(path, text, diagnostics);
  if (!policy) throw invalidPolicy(path, diagnostics);
  return { policy, text, diagnostics };
}
