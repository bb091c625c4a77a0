/** Installs, starts and removes the units, from the command line's side. */
import {
  accessSync,
  constants,
  existsSync,
  lstatSync,
  mkdirSync,
  readFileSync,
  rmSync,
  symlinkSync,
} from 'node:fs';
import { dirname } from 'node:path';
import { attempt } from '../base/attempt.js';
import { Refusal } from '../control/protocol.js';
import { DAEMON_UNIT, READY_UNIT, UNIT_DIRECTORY, UNIT_FILES } from '../sys/locations.js';
import { complaintOf, runProgram } from '../sys/spawn.js';
import { prepareFile, syncDirectory } from '../sys/stored.js';
import { fitsUnit, type Runtime, type Unit, unitsFor } from './units.js';

/** The test that sd_booted(3) makes. */
export function hasSystemd(): boolean {
  return existsSync('/run/systemd/system');
}

async function systemctl(...words: string[]): Promise<string> {
  try {
    const env = { PATH: '/usr/sbin:/usr/bin:/sbin:/bin' };
    return String((await runProgram('systemctl', words, { env })).stdout).trim();
  } catch (error) {
    throw new Refusal('cannot', `"systemctl ${words.join(' ')}" failed: ${complaintOf(error)}`);
  }
}

function property(name: string, unit = DAEMON_UNIT): Promise<string> {
  return systemctl('show', '--value', `--property=${name}`, unit);
}

function fileOf({ name }: Unit): string {
  return `${UNIT_DIRECTORY}/${name}`;
}

/** A link in a unit's place is an administrator's mask, and stays. */
function isLink(path: string): boolean {
  return lstatSync(path, { throwIfNoEntry: false })?.isSymbolicLink() ?? false;
}

function outdatedUnits(runtime: Runtime): Unit[] {
  return unitsFor(runtime).filter(
    (unit) => !isLink(fileOf(unit)) && attempt(() => readFileSync(fileOf(unit), 'utf8')) !== unit.text,
  );
}

/** Why the daemon cannot be systemd's service here, if it cannot. */
export async function serviceObstacle(runtime: Runtime): Promise<string | undefined> {
  if ((await property('LoadState')) === 'masked') return `${DAEMON_UNIT} is masked`;
  const unfit = [runtime.node, runtime.root].find((path) => !fitsUnit(path));
  if (unfit !== undefined) return `systemd cannot start a program at ${unfit}`;
  try {
    if (outdatedUnits(runtime).length > 0) accessSync(UNIT_DIRECTORY, constants.W_OK);
    return undefined;
  } catch {
    return `${UNIT_DIRECTORY} cannot be written`;
  }
}

/** Whether this process is the service's, under the units that this release would write. */
export async function runsAsService(runtime: Runtime, pid: number): Promise<boolean> {
  return outdatedUnits(runtime).length === 0 && Number(await property('MainPID')) === pid;
}

/** Resolves once the daemon serves. */
export async function startService(runtime: Runtime): Promise<void> {
  for (const unit of outdatedUnits(runtime)) prepareFile(fileOf(unit), unit.text, 0o644)();
  await systemctl('daemon-reload');
  try {
    await systemctl('start', DAEMON_UNIT);
  } catch {
    const reason = (await property('StatusText')) || 'the daemon did not start';
    throw new Refusal('cannot', `${reason}; see "journalctl -u ${DAEMON_UNIT}"`);
  }
}

/** Also cancels a restart that systemd is waiting to make. */
export async function stopService(): Promise<void> {
  if (hasSystemd() && !['inactive', 'failed'].includes(await property('ActiveState')))
    await systemctl('stop', DAEMON_UNIT);
}

/** Enables both units at boot, and resets a failed ready unit. Returns whether a boot link was missing. */
export async function enableService(): Promise<boolean> {
  const missing = UNIT_FILES.filter(({ bootLink }) => !isLink(bootLink));
  for (const { file, bootLink } of missing) {
    mkdirSync(dirname(bootLink), { recursive: true, mode: 0o755 });
    symlinkSync(file, bootLink);
    for (const directory of [dirname(bootLink), UNIT_DIRECTORY]) syncDirectory(directory);
  }
  if ((await property('ActiveState', READY_UNIT)) === 'failed') await systemctl('reset-failed', READY_UNIT);
  return missing.length > 0;
}

/** Call once the daemon has stopped and the programs are unloaded. Drop-ins stay. */
export async function removeService(): Promise<void> {
  const installed = UNIT_FILES.flatMap(({ file, bootLink }) => [
    ...(isLink(bootLink) ? [bootLink] : []),
    ...(existsSync(file) && !isLink(file) ? [file] : []),
  ]);
  for (const path of installed) rmSync(path);
  if (installed.length === 0 || !hasSystemd()) return;
  await systemctl('daemon-reload');
  // Either fails for a unit that systemd has dropped already.
  await systemctl('reset-failed', DAEMON_UNIT, READY_UNIT).catch(() => {});
  // Last, and not waited for: it stops what requires a policy, which may be the caller.
  await systemctl('stop', '--no-block', READY_UNIT).catch(() => {});
}
