import { printable } from '../../policy/diagnostics.js';
import type { Launch } from '../../service/launch.js';
import { enableService } from '../../service/systemd.js';

/** Enables the service once a policy is loaded. Returns whether that changed anything. */
export async function keepThroughReboots({ isService, obstacle }: Launch): Promise<boolean> {
  if (obstacle) console.error(`warning: the policy will not last through a reboot: ${printable(obstacle)}.`);
  return isService && enableService();
}
