/** `npm run bench [-- --kernel 6.1 --only calls,exec]`. docs/internals/cost.md has the method. */
import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { parseArgs } from 'node:util';
import { type Kernel, parseKernel } from '../../test/vm/harness/kernel.js';
import { checkoutDir } from '../../test/vm/harness/paths.js';
import { canUseKvm } from '../../test/vm/harness/qemu.js';
import { chart } from './chart.js';
import { type Figures, PARTS, type Part, runInGuest } from './guest-run.js';
import { runOnThisMachine } from './host-run.js';
import { table } from './targets.js';

const OUTPUT = join(checkoutDir, '.cache/bench');

function parsePart(name: string): Part {
  const part = PARTS.find((known) => known === name);
  if (!part) throw new Error(`Unknown part "${name}": use ${PARTS.join(', ')}`);
  return part;
}

const { values } = parseArgs({ options: { kernel: { type: 'string' }, only: { type: 'string' } } });
const chosen: Kernel[] = values.kernel ? [parseKernel(values.kernel)] : ['6.1', 'newest'];
const parts = values.only?.split(',').map(parsePart) ?? [...PARTS];
const onHost = parts.includes('start') ? runOnThisMachine() : {};

const counted = new Map(
  await Promise.all(
    chosen.map(async (kernel): Promise<[string, Figures]> => {
      return [`Linux ${kernel}`, { ...onHost, ...(await runInGuest(kernel, 'instructions', parts)) }];
    }),
  ),
);
const runs = new Map(counted);
// One at a time, since these are disturbed by whatever else runs.
for (const kernel of canUseKvm() ? chosen : [])
  runs.set(`Linux ${kernel}, in ns`, { ...onHost, ...(await runInGuest(kernel, 'time', parts)) });

mkdirSync(OUTPUT, { recursive: true });
writeFileSync(join(OUTPUT, 'figures.json'), `${JSON.stringify(Object.fromEntries(runs), null, 2)}\n`);
writeFileSync(join(OUTPUT, 'cost.svg'), chart(counted));
console.log(`${table(runs)}\n\nA missed target is bold. Every figure and the chart are in ${OUTPUT}.`);
