/** Times `check` of a large policy on this machine. It needs no kernel. */
import { spawnSync } from 'node:child_process';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { checkoutDir } from '../../test/vm/harness/paths.js';
import type { Figures } from './guest-run.js';
import { policyOf } from './rules.js';

const ROUNDS = 5;
const REPORT_PEAK =
  "process.on('exit', () => require('fs').writeSync(3, String(process.resourceUsage().maxRSS)))";

export function runOnThisMachine(): Figures {
  const folder = mkdtempSync(join(tmpdir(), 'agentguard-bench-'));
  try {
    writeFileSync(join(folder, 'policy.yaml'), policyOf(10_000, 10_000));
    writeFileSync(join(folder, 'peak.cjs'), REPORT_PEAK);
    const runs = Array.from({ length: ROUNDS }, () => {
      const began = performance.now();
      const { status, output } = spawnSync(
        process.execPath,
        ['--require', './peak.cjs', join(checkoutDir, 'dist/cli/main.js'), 'check'],
        { cwd: folder, stdio: ['ignore', 'ignore', 'pipe', 'pipe'] },
      );
      if (status !== 0) throw new Error(`check failed: ${output[2]}`);
      return { 'host check-ms': performance.now() - began, 'host check-bytes': Number(output[3]) * 1024 };
    });
    return runs.sort((one, other) => one['host check-ms'] - other['host check-ms'])[ROUNDS >> 1] ?? {};
  } finally {
    rmSync(folder, { recursive: true });
  }
}
