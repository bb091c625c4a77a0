/** Streams the journal to `replay`, `suggest` and `report`, which do their work outside the daemon. */
import { homedir } from 'node:os';
import { toBytes } from '../../base/bytes.js';
import type { Host } from '../../compile/compile.js';
import { CompileError } from '../../compile/error.js';
import { decodeRows, type Gaps, type RecordReader } from '../../core/journal/record.js';
import type { Selection } from '../../core/journal/requests.js';
import { surveyHost } from '../../core/survey/host.js';
import { ask } from '../../daemon/client.js';
import type { Policy } from '../../policy/model.js';
import { CommandError, EXIT } from '../exit.js';

export function readRecord(
  selection: Selection,
  reader: RecordReader,
  { brief = false } = {},
): Promise<Gaps> {
  return ask('history', { ...selection, brief }, (item) => {
    if ('rows' in item) for (const event of decodeRows(item.rows, brief)) reader.event(event);
    else for (const neighbourhood of item.neighbourhoods) reader.neighbourhood(neighbourhood);
  });
}

export function thisHost(policy: Policy): Host {
  return surveyHost(policy, [toBytes(homedir())]);
}

/** A policy that does not fit the kernel's tables is a bad policy, as it is for `check`. */
export function compiling<Result>(path: string, work: () => Result): Result {
  try {
    return work();
  } catch (error) {
    throw error instanceof CompileError ? new CommandError(`${path}: ${error.message}`, EXIT.usage) : error;
  }
}
