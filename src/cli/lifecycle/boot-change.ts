/** `doctor --fix` and `doctor --undo`. */
import { mkdirSync } from 'node:fs';
import { type Bytes, fromBytes } from '../../base/bytes.js';
import { ACTIVE_LSMS, activeLsms, bootedLsmParameter, lsmParameter } from '../../kernel/security-modules.js';
import { printable } from '../../policy/diagnostics.js';
import { type Change, makeFix, planFix, planUndo, storedFix, undoFix } from '../../service/boot/change.js';
import { type BootLoader, findBootLoader, type System } from '../../service/boot/loaders.js';
import { STATE_DIRECTORY } from '../../sys/locations.js';
import { complaintOf, runProgram, SYSTEM_PATH } from '../../sys/spawn.js';
import { CommandError, EXIT } from '../exit.js';
import { paint } from '../output.js';
import { requireRoot } from '../privilege.js';
import { answersYes } from '../question.js';

const THIS_SYSTEM: System = {
  root: '/',
  async run([program, ...args]) {
    try {
      return String((await runProgram(program, args, { env: { PATH: SYSTEM_PATH } })).stdout);
    } catch (error) {
      throw new CommandError(`${program} failed, so nothing was changed: ${complaintOf(error)}`, EXIT.cannot);
    }
  },
};

async function requireBootLoader(byHand: string): Promise<BootLoader> {
  const loader = await findBootLoader(THIS_SYSTEM);
  if (!loader) throw new CommandError(`no known boot loader starts this system; ${byHand}`, EXIT.cannot);
  return loader;
}

function linesOnlyIn(text: Bytes | undefined, other: Bytes | undefined): string[] {
  const linesOf = (each: Bytes = ''): string[] => fromBytes(each).split(/\r?\n/).filter(Boolean);
  const others = new Set(linesOf(other));
  return linesOf(text).filter((line) => !others.has(line));
}

async function confirm({ edits, commands }: Change, yes: boolean | undefined): Promise<void> {
  for (const { path, before, after } of edits) {
    const verb = before === undefined ? 'Create' : after === undefined ? 'Delete' : 'Change';
    console.log(`${verb} ${printable(path)}:`);
    for (const line of linesOnlyIn(before, after)) console.log(paint('red', `  - ${line}`));
    for (const line of linesOnlyIn(after, before)) console.log(paint('green', `  + ${line}`));
  }
  for (const command of commands) console.log(`Run ${command.join(' ')}`);
  if (yes) return;
  if (!process.stdin.isTTY) throw new CommandError('nothing was changed; to go ahead, add --yes', EXIT.no);
  if (!(await answersYes('Go ahead?'))) throw new CommandError('nothing was changed', EXIT.no);
}

export async function offerBootChange(yes?: boolean): Promise<number> {
  requireRoot('doctor --fix');
  const active = activeLsms();
  if (!active) throw new CommandError(`cannot read ${ACTIVE_LSMS}; run agentguard on the host`, EXIT.cannot);
  const parameter = lsmParameter(active);
  const loader = await requireBootLoader(`add the boot parameter ${parameter} yourself`);
  const stored = storedFix(THIS_SYSTEM);
  if (stored) {
    console.log(`${loader.name} has been given ${stored.parameter}. ${loader.restart}, if you have not yet.`);
    console.log('Otherwise run "sudo agentguard doctor --undo", and add that parameter yourself.');
    return EXIT.cannot;
  }
  const fix = planFix(THIS_SYSTEM, loader, parameter, bootedLsmParameter());
  console.log(`The BPF LSM is off. To turn it on through ${loader.name}:\n`);
  await confirm(fix, yes);
  mkdirSync(STATE_DIRECTORY, { recursive: true, mode: 0o700 });
  await makeFix(THIS_SYSTEM, fix);
  console.log(`\nDone. ${loader.restart}, then run "sudo agentguard doctor". --undo takes this back.`);
  return EXIT.yes;
}

export async function undoBootChange(yes?: boolean): Promise<number> {
  requireRoot('doctor --undo');
  const fix = storedFix(THIS_SYSTEM);
  if (!fix) throw new CommandError('"doctor --fix" has changed nothing here', EXIT.no);
  const loader = await requireBootLoader(`remove the boot parameter ${fix.parameter} yourself`);
  const change = planUndo(THIS_SYSTEM, loader, fix);
  await confirm(change, yes);
  await undoFix(THIS_SYSTEM, change);
  console.log('\nDone. From the next boot the BPF LSM is off, and no agent is limited.');
  return EXIT.yes;
}
