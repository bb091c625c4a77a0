import type { Launch } from '../daemon/launch.js';
import { printable } from '../policy/diagnostics.js';
import { enableService } from '../service/systemd.js';

/** For once a policy holds. Says whether that changed anything. */
export async function keepThroughReboots({ isService, obstacle }: Launch): Promise<boolean> {
  if (obstacle) console.error(`warning: the policy will not last through a reboot: ${printable(obstacle)}.`);
  return isService && enableService();
}
