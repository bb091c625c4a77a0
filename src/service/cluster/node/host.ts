/** Installs the image's agentguard on the node and runs it there, since files go by the node's mounts. */
import { cpSync, existsSync, mkdirSync, readFileSync, renameSync, rmSync } from 'node:fs';
import { attempt } from '../../../base/attempt.js';
import { CONFIG_DIRECTORY, PACKAGE_ROOT } from '../../../sys/locations.js';
import { runProgram, SYSTEM_PATH } from '../../../sys/spawn.js';
import { prepareFile } from '../../../sys/stored.js';

/** The pod shares the node's PID namespace. */
const NODE_ROOT = '/proc/1/root';
const POLICY = `${CONFIG_DIRECTORY}/cluster-policy.yaml`;
/** A digest of all that the image holds. */
const IMAGE_ID = 'image-id';

export interface PolicyFiles {
  policy: Buffer;
  signature?: Buffer;
}

/** The programs name their libraries by this path, so it is the same on the node as in the image. */
export function install(): void {
  const installed = NODE_ROOT + PACKAGE_ROOT;
  const idIn = (directory: string) => attempt(() => readFileSync(`${directory}/${IMAGE_ID}`, 'utf8'));
  if (idIn(installed) === idIn(PACKAGE_ROOT)) return;
  const [fresh, old] = [`${installed}.new`, `${installed}.old`];
  for (const leftover of [fresh, old]) rmSync(leftover, { recursive: true, force: true });
  cpSync(PACKAGE_ROOT, fresh, { recursive: true });
  if (existsSync(installed)) renameSync(installed, old);
  renameSync(fresh, installed);
  rmSync(old, { recursive: true, force: true });
}

/** Resolves to what the command printed, and rejects with that if it fails. */
export async function onNode(...words: string[]): Promise<string> {
  const entering = ['--target=1', '--mount', '--net', '--uts', '--ipc', '--cgroup', '--'];
  const command = [...entering, `${PACKAGE_ROOT}/dist/cli/main.js`, ...words];
  const said = ({
    stdout = '',
    stderr = '',
  }: Partial<Record<'stdout' | 'stderr', Buffer | string>>): string => `${stdout}${stderr}`.trim();
  try {
    return said(await runProgram(`${PACKAGE_ROOT}/bin/nsenter`, command, { env: { PATH: SYSTEM_PATH } }));
  } catch (error) {
    throw new Error(said(error as object) || (error as Error).message);
  }
}

export function applyOnNode({ policy, signature }: PolicyFiles, flags: string[]): Promise<string> {
  mkdirSync(NODE_ROOT + CONFIG_DIRECTORY, { recursive: true });
  prepareFile(NODE_ROOT + POLICY, policy, 0o644)();
  if (signature) prepareFile(`${NODE_ROOT}${POLICY}.sig`, signature, 0o644)();
  else rmSync(`${NODE_ROOT}${POLICY}.sig`, { force: true });
  return onNode('apply', ...flags, POLICY);
}
