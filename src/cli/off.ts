import { existsSync, renameSync, rmSync } from 'node:fs';
import { ask } from '../control/client.js';
import { ensureDaemon, stopDaemon } from '../daemon/launch.js';
import {
  APPLIED_POLICY,
  BLANK_GIT_DIRECTORIES,
  CONFIG_DIRECTORY,
  CONTROL_SOCKET,
  DRY_RUN_POLICY,
  HANDOVER_DIRECTORY,
  RETIRED_POLICY,
  RUNTIME_COPY,
} from '../host/locations.js';
import { syncDirectory } from '../host/stored.js';
import { kernelStatus } from '../kernel/caller.js';
import { unloadPrograms } from '../kernel/programs.js';
import { removeService } from '../service/systemd.js';
import { EXIT } from './exit.js';
import { type JsonOption, printJson } from './output.js';
import { requireRoot } from './privilege.js';

/** The journal and the receipts stay, and so does a copy of the policy. */
async function removeEverything({ keepPolicy }: { keepPolicy: boolean }): Promise<void> {
  const releaseLock = await stopDaemon();
  try {
    if (!keepPolicy && existsSync(APPLIED_POLICY)) renameSync(APPLIED_POLICY, RETIRED_POLICY);
    rmSync(DRY_RUN_POLICY, { force: true });
    if (existsSync(CONFIG_DIRECTORY)) syncDirectory(CONFIG_DIRECTORY);
    await unloadPrograms();
    for (const path of [HANDOVER_DIRECTORY, BLANK_GIT_DIRECTORIES, CONTROL_SOCKET]) {
      rmSync(path, { recursive: true, force: true });
    }
    // A policy that is kept is loaded at the next boot.
    if (existsSync(APPLIED_POLICY)) return;
    rmSync(RUNTIME_COPY, { recursive: true, force: true });
    await removeService();
  } finally {
    releaseLock();
  }
}

export async function off({ audit = false, json }: JsonOption & { audit?: boolean }): Promise<number> {
  requireRoot('off');
  const before = kernelStatus();
  if (audit && before.applied) {
    await ensureDaemon();
    await ask('endDryRun', {});
  } else {
    await removeEverything({ keepPolicy: audit });
  }

  const { enforcing, dryRun } = kernelStatus();
  if (json) printJson({ enforcing, dryRun });
  else if (audit) console.log(before.dryRun ? 'The dry run has ended.' : 'There was no dry run.');
  else console.log(before.hooked ? 'agentguard is off: nothing is enforced.' : 'agentguard was already off.');
  return EXIT.yes;
}
