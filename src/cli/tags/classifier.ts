import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { appendFileSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { basename } from 'node:path';
import { ask } from '../../daemon/client.js';
import { MAX_MODEL_BYTES } from '../../features/classifier/model-file.js';
import {
  BadRecording,
  decodeRecordings,
  encodeRecording,
  type Outcome,
  type Recording,
} from '../../features/classifier/recording.js';
import type { SensorEvent } from '../../features/classifier/sensor-event.js';
import { readCorpus } from '../../features/classifier/training/corpus.js';
import { play, tellingMoments } from '../../features/classifier/training/examples.js';
import { train } from '../../features/classifier/training/train.js';
import { printable } from '../../policy/diagnostics.js';
import { CommandError, EXIT } from '../exit.js';
import { countOf, type JsonOption, printJson } from '../output.js';
import { requireRoot } from '../privilege.js';

const MAX_RECORDINGS_BYTES = 64 << 20;

function onFile<Value>(verb: string, path: string, work: () => Value): Value {
  try {
    return work();
  } catch (error) {
    const { code, message } = error as NodeJS.ErrnoException;
    throw new CommandError(`cannot ${verb} ${path}: ${code ? message.split(',')[0] : message}`, EXIT.usage);
  }
}

function readSmallFile(path: string, maxBytes: number): string {
  return onFile('read', path, () => {
    const found = statSync(path);
    if (!found.isFile()) throw new Error('it is not a regular file');
    if (found.size > maxBytes) throw new Error(`it is larger than ${maxBytes >> 20} MiB`);
    return readFileSync(path, 'utf8');
  });
}

async function runToEnd([program = '', ...args]: string[]): Promise<void> {
  // Ignore Ctrl-C here: the command gets it too, and the recording must still be saved.
  process.on('SIGINT', () => {});
  await once(spawn(program, args, { stdio: 'inherit' }), 'exit').catch((error: NodeJS.ErrnoException) => {
    throw new CommandError(`cannot run ${program}: ${error.code}`, EXIT.usage);
  });
}

export async function record(
  label: Outcome,
  argv: string[],
  { output, name }: { output: string; name?: string },
): Promise<number> {
  onFile('write', output, () => appendFileSync(output, ''));
  const events: SensorEvent[] = [];
  let ready = (): void => {};
  const running = new Promise<void>((resolve) => {
    ready = resolve;
  }).then(() => runToEnd(argv));
  const recorded = ask('record', {}, (item) => (item === 'ready' ? ready() : events.push(item)));
  const [{ cutShort }] = await Promise.all([recorded, running]);

  const command = basename(argv[0] ?? '');
  const program = name ?? command;
  const recording = { label, program, run: new Date().toISOString(), command, family: program, events };
  const line = encodeRecording(recording, process.pid);
  if (!decodeRecordings(line, output).some((each) => tellingMoments(play(each)).length > 0)) {
    const lacking =
      label === 'agent' ? 'started no program after a reply from the network' : 'started no program';
    throw new CommandError(
      `nothing was recorded: ${program} ${lacking}, so there is nothing to learn from`,
      EXIT.no,
    );
  }
  onFile('write', output, () => appendFileSync(output, `${line}\n`));
  const amount = `${cutShort ? 'the first ' : ''}${countOf(events.length, 'event')}`;
  console.error(printable(`Added ${amount} of ${program} to ${output}, as "${label}".`));
  return EXIT.yes;
}

function readRecordings(file: string): Recording[] {
  try {
    const recordings = decodeRecordings(readSmallFile(file, MAX_RECORDINGS_BYTES), file);
    if (recordings.length === 0) throw new BadRecording(`${file} holds no recording`);
    return recordings;
  } catch (error) {
    throw error instanceof BadRecording ? new CommandError(error.message, EXIT.usage) : error;
  }
}

export function trainModel(files: string[], { output, json }: JsonOption & { output: string }): number {
  const own = files.flatMap(readRecordings);
  const builtIn = readCorpus();
  const model = train(builtIn.map(play), { taught: own.map(play) });
  onFile('write', output, () => writeFileSync(output, `${JSON.stringify(model)}\n`));
  if (json) printJson({ file: output, builtInRuns: builtIn.length, ownRuns: own.length });
  else
    console.log(
      `Wrote ${printable(output)}, from ${builtIn.length} built-in runs and ${own.length} of yours.`,
    );
  return EXIT.yes;
}

export async function useModel(
  file: string | undefined,
  { builtIn }: { builtIn?: boolean },
): Promise<number> {
  if (!file === !builtIn) throw new CommandError('name one model, or give --built-in', EXIT.usage);
  const text = file ? readSmallFile(file, MAX_MODEL_BYTES) : undefined;
  requireRoot('classifier use');
  await ask('useModel', { text });
  console.log(
    `The classifier now uses ${file ? printable(file) : 'the built-in model'}. Tags already given stay.`,
  );
  return EXIT.yes;
}
