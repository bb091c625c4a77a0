/** Gets a secret's value: the stored one, or what the administrator's command prints. */
import { execFile } from 'node:child_process';
import type { SecretSource } from './secret-store.js';
import { parseSecretValue, SecretError } from './secret-value.js';
import { distrustOf, SYSTEM_PATH } from './trusted-file.js';

const TIMEOUT_SECONDS = 30;
const MAX_OUTPUT_BYTES = 64 * 1024;

/** Whatever it prints may hold the secret, so a failure is told by its status alone. */
function outputOf([program = '', ...args]: string[]): Promise<Buffer> {
  const distrust = distrustOf(program);
  if (distrust) throw new SecretError(`the secret's command was not run: ${distrust}`);
  return new Promise((resolve, reject) => {
    const options = {
      cwd: '/',
      env: { PATH: SYSTEM_PATH, HOME: '/root' },
      encoding: 'buffer',
      timeout: TIMEOUT_SECONDS * 1000,
      killSignal: 'SIGKILL',
      maxBuffer: MAX_OUTPUT_BYTES,
    } as const;
    execFile(program, args, options, (error, stdout) => {
      if (!error) return resolve(stdout);
      const ending = error.killed
        ? `took over ${TIMEOUT_SECONDS} s`
        : `ended with ${error.signal ?? `status ${error.code}`}`;
      reject(new SecretError(`the secret's command, ${program}, ${ending}`));
    }).stdin?.end();
  });
}

export async function fetchValue(source: SecretSource): Promise<string> {
  return 'value' in source ? source.value : parseSecretValue(await outputOf(source.command));
}
