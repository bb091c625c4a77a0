/** Measures `verify` on transcripts of 500 MB. After a build: npx tsx test/analysis/verify/large-transcript.ts */
import { spawnSync } from 'node:child_process';
import { closeSync, mkdtempSync, openSync, rmSync, writeSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { MAX_LINE_BYTES, MAX_PARSED_BYTES } from '../../../src/sys/json-lines.js';

const TRANSCRIPT_BYTES = 500e6;
const LIMIT_MB = 200;
const text = (bytes: number): string => `${'x'.repeat(bytes)}✓`;
const OUTPUTS = {
  'outputs of 1 kB': () => text(1000),
  'the longest lines': () => text(MAX_LINE_BYTES - 1000),
  'the fullest lines': () =>
    Array(Math.floor(MAX_PARSED_BYTES / 1050)).fill({ type: 'text', text: text(1000) }),
};
const REPORT_PEAK =
  'data:text/javascript,process.on("exit",()=>console.error(process.resourceUsage().maxRSS))';
const here = (path: string): string => fileURLToPath(new URL(path, import.meta.url));

function call(number: number, output: unknown): string {
  const id = `toolu_${number}`;
  const line = (type: string, part: object): string =>
    `${JSON.stringify({ type, cwd: '/project', timestamp: new Date(number * 1000).toISOString(), message: { content: [part] } })}\n`;
  return (
    line('assistant', { type: 'tool_use', id, name: 'Bash', input: { command: `make target-${number}` } }) +
    line('user', { type: 'tool_result', tool_use_id: id, content: output })
  );
}

const folder = mkdtempSync(join(tmpdir(), 'agentguard-large-'));
try {
  for (const [shape, makeOutput] of Object.entries(OUTPUTS)) {
    const file = join(folder, 'transcript.jsonl');
    const descriptor = openSync(file, 'w');
    const output = makeOutput();
    let claims = 0;
    for (let bytes = 0; bytes < TRANSCRIPT_BYTES; ) bytes += writeSync(descriptor, call(++claims, output));
    closeSync(descriptor);

    const source = ['--from', here('fixtures/gemini.export'), '--key', here('fixtures/guest.pub')];
    const began = performance.now();
    const { stdout, stderr } = spawnSync(
      process.execPath,
      ['--import', REPORT_PEAK, here('../../../dist/cli/main.js'), 'verify', file, ...source],
      { encoding: 'utf8', maxBuffer: Number.POSITIVE_INFINITY },
    );
    const seconds = ((performance.now() - began) / 1000).toFixed(1);
    const peakMb = Math.round((Number(stderr.trim().split('\n').at(-1)) * 1024) / 1e6);
    console.log(`${shape}: ${claims} claims in ${seconds} s, with at most ${peakMb} MB resident`);
    if (!stdout.includes(`\n${claims} claims: `) || !(peakMb < LIMIT_MB)) {
      console.error(`It failed, or took ${LIMIT_MB} MB or more.\n${stderr}`);
      process.exitCode = 1;
    }
  }
} finally {
  rmSync(folder, { recursive: true });
}
