/** What any process can ask of the kernel about itself, with no privilege and no daemon. */
import {
  JOINED,
  PRCTL_JOIN,
  STATUS_APPLIED,
  STATUS_CALLER_TAGGED,
  STATUS_DRY_RUN,
  STATUS_ENFORCING,
  STATUS_ERRNO,
} from '../abi/generated.js';
import { addon } from '../sys/addon.js';

export interface KernelStatus {
  /** The hooks are attached and are being called. */
  hooked: boolean;
  applied: boolean;
  /** The applied policy has a rule in enforce mode. */
  enforcing: boolean;
  dryRun: boolean;
  callerTagged: boolean;
}

export function kernelStatus(): KernelStatus {
  const errno = addon().prctl(PRCTL_JOIN, 0);
  const hooked = errno >= STATUS_ERRNO;
  const has = (bit: number): boolean => hooked && (errno & bit) !== 0;
  return {
    hooked,
    applied: has(STATUS_APPLIED),
    enforcing: has(STATUS_ENFORCING),
    dryRun: has(STATUS_DRY_RUN),
    callerTagged: has(STATUS_CALLER_TAGGED),
  };
}

/** Moves the calling thread into a neighbourhood that the daemon created for this process. */
export function joinNeighbourhood(id: number): boolean {
  return addon().prctl(PRCTL_JOIN, id) === JOINED;
}
