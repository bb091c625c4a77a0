/** Reads a secret from standard input, so that it is in no command line and on no screen. */
import { createInterface } from 'node:readline';
import { MAX_SECRET_BYTES } from '../../features/broker/secret-value.js';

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
export async function readSecretInput(name: string): Promise<Buffer> {
  if (process.stdin.isTTY) return readUnseen(`The value of "${name}" (not shown): `);
  let bytes = Buffer.alloc(0);
  for await (const chunk of process.stdin) {
    bytes = Buffer.concat([bytes, chunk]);
    if (bytes.length > MAX_SECRET_BYTES) break;
  }
  return bytes;
}
