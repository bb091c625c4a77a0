/** Validates a secret's value. No message here quotes any part of it. */
import { decode } from '../../base/decode.js';

/** A shorter secret would turn up by chance in replies, and be masked there. */
const MIN_SECRET_LENGTH = 8;
export const MAX_SECRET_BYTES = 16 * 1024;

export class SecretError extends Error {}

/** Decodes a value from a file, a pipe or a command, and trims the white space around it. */
export function parseSecretValue(bytes: Buffer): string {
  if (bytes.length > MAX_SECRET_BYTES)
    throw new SecretError(`the secret is over ${MAX_SECRET_BYTES / 1024} KiB`);
  const { text, fault } = decode(bytes);
  if (fault) throw new SecretError('the secret is not UTF-8 or UTF-16 text; store binary data as base64');
  const value = text.replace(/\r\n?/g, '\n').trim();
  if (value === '') throw new SecretError('the secret is empty');
  if (/[^\P{C}\n\t]/u.test(value))
    throw new SecretError('the secret holds an invisible or control character; copy it again');
  if (value.length < MIN_SECRET_LENGTH)
    throw new SecretError(`the secret has fewer than ${MIN_SECRET_LENGTH} characters`);
  return value;
}

/** Describes text that was probably copied along with the value by mistake, if there is any. */
export function suspectedWrapping(value: string): string | undefined {
  if (/^(["']).*\1$/s.test(value)) return 'quotes around it';
  if (/^(export )?[A-Z][A-Z0-9_]*=[^=]/.test(value)) return "a variable's name before it";
  if (/^(bearer|basic) /i.test(value)) return 'a scheme before it, which belongs in the policy\'s "header"';
  if (/^(-----BEGIN |\{)/.test(value)) return undefined;
  return value.includes('\n') ? 'several lines, so it can go to an action but not in a header' : undefined;
}
