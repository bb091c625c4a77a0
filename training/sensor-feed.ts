/** Runs the product's sensor in a guest, with no daemon, and keeps its events on the host. */
import { readFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { buildSync } from 'esbuild';
import { Turns } from '../src/base/turns.js';
import { inTreeOf } from '../src/features/classifier/descendants.js';
import { decodeEvents, type SensorEvent } from '../src/features/classifier/sensor-event.js';
import type { Guest } from '../test/vm/harness/guest.js';
import { TIMEOUT_MS } from './scenario.js';

/** Often enough that the ring does not fill. */
const COLLECT_MS = 5000;

/** Returns a function that gives all the events so far of a process and its descendants. */
export async function startSensor(guest: Guest): Promise<(root: number) => Promise<SensorEvent[]>> {
  await guest.writeFile('/root/watch.mjs', readFileSync(new URL('watch.mjs', import.meta.url)));
  const entryPoints = [fileURLToPath(new URL('../src/features/classifier/sensor.ts', import.meta.url))];
  const [built] = buildSync({
    entryPoints,
    bundle: true,
    platform: 'node',
    format: 'esm',
    write: false,
  }).outputFiles;
  // Where its source would be in a build, so that it finds the addon and its BPF object.
  const sensor = '/opt/agentguard/dist/sys/sensor.mjs';
  await guest.writeFile(sensor, built?.text ?? '');
  // No pid is used twice.
  await guest.must('echo 4000000 >/proc/sys/kernel/pid_max');
  const watcher = guest.spawn(['node', '/root/watch.mjs', sensor]);
  const events: SensorEvent[] = [];
  const turns = new Turns();
  const collect = () =>
    turns.take(async () => {
      watcher.writeLine('');
      events.push(...decodeEvents(Buffer.from(await watcher.readLine(TIMEOUT_MS), 'base64')));
    });
  await collect();
  setInterval(collect, COLLECT_MS).unref();
  return async (root) => {
    await collect();
    return events.filter(inTreeOf(root));
  };
}
