/** Checks what a client sent. Any user, and any agent, can write to the socket. */
import { posix } from 'node:path';
import type { PolicyRequest } from '../control/policy-requests.js';
import { MAX_ARGUMENT_LENGTH, MAX_ARGUMENTS, Refusal, type RunRequest } from '../control/protocol.js';
import { PREFIX_BYTES } from '../kernel/abi.js';
import { fitsPrefix } from '../kernel/encoding.js';

export type Body = Record<string, unknown>;

const MAX_PATH_LENGTH = 4096;

export function malformed(field: string): Refusal {
  return new Refusal('usage', `the request's ${field} is malformed`);
}

export function text(value: unknown, field: string, maxLength = MAX_PATH_LENGTH): string {
  if (typeof value !== 'string' || value.length > maxLength) throw malformed(field);
  return value;
}

export function optional<Value>(value: unknown, read: (value: unknown) => Value): Value | undefined {
  return value === undefined ? undefined : read(value);
}

function directory(value: unknown): string {
  const path = text(value, 'workspace', Number.POSITIVE_INFINITY);
  if (!fitsPrefix(path))
    throw new Refusal('usage', `a workspace's path may have at most ${PREFIX_BYTES} bytes`);
  const isBytes = !path.includes('\0') && Buffer.from(path, 'latin1').toString('latin1') === path;
  if (!isBytes || !path.startsWith('/') || posix.resolve(path) !== path) throw malformed('workspace');
  return path;
}

export function processId(value: unknown): number {
  if (typeof value !== 'number' || value >>> 0 !== value) throw malformed('pid');
  return value;
}

function deviceNumber(value: unknown): number {
  if (typeof value !== 'number' || value >>> 0 !== value) throw malformed('terminal');
  return value;
}

export function readRunRequest(body: Body): RunRequest {
  if (!Array.isArray(body.argv) || body.argv.length > MAX_ARGUMENTS) throw malformed('argv');
  const workspace = optional(body.workspace, directory);
  return {
    tag: text(body.tag, 'tag'),
    exe: text(body.exe, 'exe'),
    argv: body.argv.map((argument) => text(argument, 'argv', MAX_ARGUMENT_LENGTH)),
    workspace,
    gitDirectory: workspace && optional(body.gitDirectory, directory),
    terminal: optional(body.terminal, (terminal) => ({
      fs: deviceNumber((terminal as Body | null)?.fs),
      device: deviceNumber((terminal as Body | null)?.device),
    })),
  };
}

export function readPolicyRequest(body: Body): PolicyRequest {
  return {
    text: text(body.text, 'text', Number.POSITIVE_INFINITY),
    source: text(body.source, 'source'),
    dryRun: body.dryRun === true,
  };
}
