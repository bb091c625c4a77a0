/** Reads a secret's value in ways that put it in no command line and on no screen. */
import { spawnSync } from 'node:child_process';
import { createReadStream } from 'node:fs';
import { createInterface } from 'node:readline';
import { MAX_SECRET_BYTES, SecretError } from '../../features/broker/secret-value.js';
import type { ImportSource } from '../../policy/model.js';

export type ValueSource = ImportSource | { file: string };

/** With no output stream, readline echoes nothing. Lines that come in one paste are kept together. */
function readUnseen(prompt: string): Promise<Buffer> {
  const terminal = createInterface({ input: process.stdin, terminal: true, historySize: 0 });
  const lines: string[] = [];
  process.stderr.write(prompt);
  terminal.on('line', (line) => lines.push(line) === 1 && setImmediate(() => terminal.close()));
  return new Promise((resolve) =>
    terminal.on('close', () => {
      process.stderr.write('\n');
      resolve(Buffer.from([...lines, lines.length > 0 ? terminal.line : ''].join('\n')));
    }),
  );
}

/** Stops reading just past the size limit, so that an endless stream is refused at once. */
async function readUpToLimit(stream: AsyncIterable<Buffer>): Promise<Buffer> {
  let bytes = Buffer.alloc(0);
  for await (const chunk of stream) {
    bytes = Buffer.concat([bytes, chunk]);
    if (bytes.length > MAX_SECRET_BYTES) break;
  }
  return bytes;
}

export function readSecretInput(name: string): Promise<Buffer> {
  return process.stdin.isTTY
    ? readUnseen(`The value of "${name}" (not shown): `)
    : readUpToLimit(process.stdin);
}

/** The command keeps the terminal, since a password manager may ask to be unlocked. */
function outputOf([program = '', ...args]: string[]): Buffer {
  const { stdout, status, signal, error } = spawnSync(program, args, {
    stdio: ['inherit', 'pipe', 'inherit'],
    maxBuffer: 4 * MAX_SECRET_BYTES,
  });
  if (status === 0 || stdout?.length > MAX_SECRET_BYTES) return stdout;
  const { code } = (error ?? {}) as NodeJS.ErrnoException;
  throw new SecretError(
    `the command ${code ? `could not be run (${code})` : `ended with ${signal ?? `status ${status}`}`}`,
  );
}

/** No error quotes what was typed: it may be the secret itself, as after `--env $TOKEN`. */
export async function readImported(source: ValueSource): Promise<Buffer> {
  if ('command' in source) return outputOf(source.command);
  if ('file' in source)
    return readUpToLimit(createReadStream(source.file)).catch(({ code }) => {
      throw new SecretError(`the file could not be read (${code})`);
    });
  const value = process.env[source.env];
  if (value !== undefined) return Buffer.from(value);
  const hint = process.env.SUDO_USER
    ? '; sudo keeps one with --preserve-env=NAME'
    : '; give its name, with no "$"';
  throw new SecretError(`the variable is not set${hint}`);
}
