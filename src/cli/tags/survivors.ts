/** Lists the processes that an agent left running, for `ps` and `why`. */
import { fromBytes } from '../../base/bytes.js';
import { redactArguments } from '../../base/redact.js';
import { argumentsOf, environmentOf } from '../../sys/process.js';
import { secretValuesOf } from '../../sys/secret-detection.js';
import { fitted } from '../journal/denials.js';

const PROCESSES_SHOWN = 8;
const COMMAND_WIDTH = 200;

export function survivorLines(pids: number[]): string[] {
  const commandOf = (pid: number): string =>
    redactArguments(argumentsOf(pid), secretValuesOf(environmentOf(pid)))
      .map(fromBytes)
      .join(' ');
  return [
    ...pids
      .slice(0, PROCESSES_SHOWN)
      .map((pid) => `  process ${pid}: ${fitted(commandOf(pid), COMMAND_WIDTH)}`),
    ...(pids.length > PROCESSES_SHOWN ? [`  and ${pids.length - PROCESSES_SHOWN} more`] : []),
  ];
}
