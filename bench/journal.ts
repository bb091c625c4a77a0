/**
 * Times the real commands on a large journal, on the host: `npm run build && npx tsx bench/journal.ts [EVENTS]`.
 * It loads nothing into a kernel and starts no daemon. Exits with 1 if a target is missed.
 */
import { execFileSync, fork, spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, readFileSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { cpus, loadavg, tmpdir } from 'node:os';
import { join } from 'node:path';
import type { Readable } from 'node:stream';
import { json, text } from 'node:stream/consumers';
import { fileURLToPath, pathToFileURL } from 'node:url';
import { launchChromium } from '../test/analysis/report/browser.js';
import { DAY_START, RARE_RULE, workload } from './journal-workload.js';

interface Cost {
  cpuSeconds: number;
  peakBytes: number;
}

const EVENTS = Number(process.argv[2] ?? 1_000_000);
const TARGETS = { logSeconds: 0.5, replaySeconds: 10, replayMegabytes: 200, openSeconds: 2 };

const local = (path: string): string => fileURLToPath(new URL(path, import.meta.url));
const folder = mkdtempSync(join(tmpdir(), 'agentguard-bench-'));
process.on('exit', () => rmSync(folder, { recursive: true }));
const [file, socket, policy, page] = ['journal.db', 'socket', 'policy.yaml', 'report.html'].map((name) =>
  join(folder, name),
) as [string, string, string, string];

function check(what: string, met: boolean): void {
  if (met) return;
  console.log(`  MISSED: ${what}`);
  process.exitCode = 1;
}

async function fillJournal(): Promise<void> {
  const { Journal }: typeof import('../src/core/journal/journal.js') = await import(
    local('../.cache/modules/core/journal/journal.js')
  );
  const journal = await Journal.open(file, { failed: console.error });
  let appended = 0;
  for (const { event, ...circumstances } of workload(EVENTS)) {
    journal.append(event, circumstances);
    if (++appended % 10_000 === 0) await journal.counts();
  }
  await journal.close();
  check('no event is lost', journal.lost + journal.lostActivity === 0);
}

// The build holds whole programs, and the server needs single modules.
execFileSync(local('../node_modules/.bin/tsc'), ['--noCheck', '--outDir', '.cache/modules'], {
  cwd: local('..'),
});
await fillJournal();
writeFileSync(policy, readFileSync(local('../policies/starter.yaml'), 'utf8'));
const server = fork(local('journal-server.js'), [file, socket], { execArgv: [] });
await once(server, 'message');

async function serverCost(): Promise<Cost & { stallMs: number }> {
  server.send('cost');
  return (await once(server, 'message'))[0];
}

async function measure(...words: string[]) {
  await serverCost();
  const started = performance.now();
  const command = spawn(
    process.execPath,
    ['--import', local('journal-client.js'), local('../dist/cli/main.js'), ...words],
    {
      env: { BENCH_SOCKET: socket, HOME: folder },
      stdio: ['ignore', 'pipe', 'inherit', 'pipe'],
    },
  );
  const [output, cost] = await Promise.all([
    text(command.stdout as Readable),
    json(command.stdio[3] as Readable) as Promise<Cost>,
  ]);
  const seconds = (performance.now() - started) / 1000;
  const served = await serverCost();
  const [megabytes, serverMegabytes] = [cost.peakBytes / 1e6, served.peakBytes / 1e6];
  console.log(words.join(' ').replaceAll(`${folder}/`, ''));
  console.log(
    `  ${seconds.toFixed(2)} s, ${output.split('\n').length - 1} lines; CPU ${cost.cpuSeconds.toFixed(2)} s and ` +
      `${megabytes.toFixed(0)} MB; server: CPU ${served.cpuSeconds.toFixed(2)} s, ${serverMegabytes.toFixed(0)} MB, ` +
      `longest stall ${served.stallMs.toFixed(0)} ms`,
  );
  return { seconds, megabytes, output };
}

const hour = (hours: number): string => new Date(DAY_START + hours * 3_600_000).toISOString();
const size = (path: string): string => `${(statSync(path).size / 1e6).toFixed(1)} MB`;
console.log(
  `${EVENTS} events, ${size(file)}; ${cpus().length} × ${cpus()[0]?.model}; load ${loadavg()[0]?.toFixed(1)}`,
);

for (const filter of [
  ['--since', hour(23.75)],
  ['--all', '--since', hour(12), '--until', hour(12.1)],
  ['--verdict', 'denied'],
  ['--rule', RARE_RULE],
  ['--tag', 'browser'],
  ['--all', '--neighbourhood', '3'],
  ['--all', '--tag', 'none'],
]) {
  const { seconds, output } = await measure('log', ...filter);
  check(`${TARGETS.logSeconds} s`, seconds < TARGETS.logSeconds);
  check('events are found', output !== '' || filter.includes('none'));
}

const replayed = await measure('replay', policy);
check('every event is replayed', replayed.output.includes(`Replayed ${EVENTS.toLocaleString('en')} events`));
check(`${TARGETS.replaySeconds} s`, replayed.seconds < TARGETS.replaySeconds);
check(`${TARGETS.replayMegabytes} MB`, replayed.megabytes < TARGETS.replayMegabytes);
await measure('report', '-o', page);

const browser = await launchChromium();
const tab = await browser.newPage();
const opening = performance.now();
await tab.goto(pathToFileURL(page).href);
await tab.evaluate('new Promise((painted) => requestAnimationFrame(() => setTimeout(painted)))');
const seconds = (performance.now() - opening) / 1000;
const totals = (await tab.locator('button.tile b').allInnerTexts()).map((total) =>
  Number(total.replaceAll(',', '')),
);
await browser.close();
console.log(`opening the report, ${size(page)}\n  ${seconds.toFixed(2)} s`);
check('the page counts every event', totals.reduce((sum, total) => sum + total, 0) === EVENTS);
check(`${TARGETS.openSeconds} s`, seconds < TARGETS.openSeconds);

await measure('suggest', policy);
server.disconnect();
