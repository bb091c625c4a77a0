import type { Disk } from '../../test/vm/harness/disk.js';
import type { Scenario } from '../scenario.js';

export const scenarios: Scenario[] = [];

export async function disks(): Promise<Disk[]> {
  return [];
}
