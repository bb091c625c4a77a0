/** The sensor's full account of each run, kept in the test cache. */
import { existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import type { SensorEvent } from '../src/features/classifier/sensor-event.js';
import { cacheDir } from '../test/vm/harness/paths.js';
import type { Scenario } from './scenario.js';

export interface Trace {
  /** The shell that started the program. */
  shell: number;
  command: string;
  toolResultsAt?: number[];
  events: SensorEvent[];
}

function fileOf({ program, name }: Scenario): string {
  return join(cacheDir, 'sensor-traces', encodeURIComponent(program), `${encodeURIComponent(name)}.json`);
}

export function readTrace(scenario: Scenario): Trace | undefined {
  return existsSync(fileOf(scenario)) ? JSON.parse(readFileSync(fileOf(scenario), 'utf8')) : undefined;
}

export function writeTrace(scenario: Scenario, trace: Trace): void {
  mkdirSync(dirname(fileOf(scenario)), { recursive: true });
  writeFileSync(fileOf(scenario), JSON.stringify(trace));
}
