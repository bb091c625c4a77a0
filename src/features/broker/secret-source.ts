/** Gets a secret's value: the stored one, or what the administrator's command prints. */
import { runProgram, SYSTEM_PATH } from '../../sys/spawn.js';
import type { SecretSource } from './secret-store.js';
import { parseSecretValue, SecretError } from './secret-value.js';
import { distrustOf } from './trusted-file.js';

const TIMEOUT_SECONDS = 30;
const MAX_OUTPUT_BYTES = 64 * 1024;

/** The command's output may hold the secret, so an error reports only how the command ended. */
function outputOf([program = '', ...args]: string[]): Promise<Buffer> {
  const distrust = distrustOf(program);
  if (distrust) throw new SecretError(`the secret's command was not run: ${distrust}`);
  const env = { PATH: SYSTEM_PATH, HOME: '/root' };
  return runProgram(program, args, {
    env,
    timeout: TIMEOUT_SECONDS * 1000,
    maxBuffer: MAX_OUTPUT_BYTES,
  }).then(
    ({ stdout }) => stdout,
    ({ killed, signal, code }) => {
      const ending = killed ? `took over ${TIMEOUT_SECONDS} s` : `ended with ${signal ?? `status ${code}`}`;
      throw new SecretError(`the secret's command, ${program}, ${ending}`);
    },
  );
}

export async function fetchValue(source: SecretSource): Promise<string> {
  return 'value' in source ? source.value : parseSecretValue(await outputOf(source.command));
}
