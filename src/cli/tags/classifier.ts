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
  OUTCOMES,
  type Outcome,
  type Recording,
} from '../../features/classifier/recording.js';
import type { SensorEvent } from '../../features/classifier/sensor-event.js';
import { examplesOf, readBuiltInExamples } from '../../features/classifier/training/examples.js';
import { play, tellingMoments } from '../../features/classifier/training/play.js';
import { train } from '../../features/classifier/training/train.js';
import type { Explanation } from '../../features/classifier/verdict.js';
import { printable } from '../../policy/diagnostics.js';
import { CommandError, EXIT } from '../exit.js';
import { countOf, type JsonOption, printJson } from '../output.js';
import { requireRoot } from '../privilege.js';
import { parsePid } from './pid.js';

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
      label === 'agent'
        ? 'did nothing on a reply from the network'
        : 'started no program and created no file';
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

async function explanationOf(pid: number): Promise<Explanation> {
  const { explanation } = await ask('explainProcess', { pid });
  if (explanation) return explanation;
  const reason = 'it is off, or the process has started nothing and requested nothing since it came on';
  throw new CommandError(`the classifier has seen nothing of process ${pid}: ${reason}`, EXIT.no);
}

export async function explainProcess(written: string, { json }: JsonOption): Promise<number> {
  const { pid, tags, features } = await explanationOf(parsePid(written));
  if (json) {
    printJson({ pid, tags, features });
    return EXIT.yes;
  }
  console.log(`Process ${pid}, as it has behaved so far:`);
  for (const { tag, confidence, threshold, evidence, against } of tags) {
    const reaches = confidence >= threshold;
    const shown = (Math.floor(100 * confidence) / 100).toFixed(2);
    console.log(
      `\n${tag}: ${shown}, which ${reaches ? 'reaches' : 'is below'} the threshold of ${threshold}`,
    );
    for (const each of reaches ? evidence : against) console.log(`  ${each}`);
  }
  return EXIT.yes;
}

/** Reads a running process's features, and returns a function that adds them to a file of recordings. */
export async function prepareExample(pid: number, tag: string, file: string): Promise<() => void> {
  const label = OUTCOMES.find((each) => tag === each || tag === `${each}s`);
  if (!label) throw new CommandError('the classifier learns only agent, browser and dev tool', EXIT.usage);
  const { features, whenTagged } = await explanationOf(pid);
  onFile('write', file, () => appendFileSync(file, ''));
  // A wrong tag is unlearned at the moments that earned it, since the program may look different by now.
  const snapshots = [...(label === 'none' ? whenTagged : []), features];
  const program = `process ${pid}`;
  const about = { label, program, run: new Date().toISOString(), command: '', family: program };
  const line = encodeRecording({ ...about, events: [], snapshots }, pid);
  return () => onFile('write', file, () => appendFileSync(file, `${line}\n`));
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
  const builtIn = readBuiltInExamples();
  const model = train(builtIn.examples, { taught: own.map(play).flatMap(examplesOf) });
  onFile('write', output, () => writeFileSync(output, `${JSON.stringify(model)}\n`));
  if (json) printJson({ file: output, builtInRuns: builtIn.runs, ownRuns: own.length });
  else
    console.log(`Wrote ${printable(output)}, from ${builtIn.runs} built-in runs and ${own.length} of yours.`);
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
