import type { Guest } from '../test/vm/harness/guest.js';
import type { Command, GuestProcess, SpawnOptions } from '../test/vm/harness/guest-process.js';

/** One run of one program in the guest. */
export interface Scenario {
  program: string;
  /** Unique within the program. */
  name: string;
  /** Shared by a program and its forks, which are held out together. Default: the program. */
  family?: string;
  label: 'agent' | 'browser' | 'dev tool' | 'none';
  /** A stand-in written for the corpus. Such agents are reported apart from the real ones. */
  homeMade?: true;
  /**
   * Prepares the run, calls `start` once, and drives the program until it has ended. Only what descends
   * from `start` is recorded, so peers such as a job server or an ssh client go through `guest`.
   * It throws unless the program really did its work.
   */
  play(
    guest: Guest,
    start: (command: Command, options: SpawnOptions) => GuestProcess,
  ): Promise<Played | undefined>;
}

export interface Played {
  /** For an agent: when the model got the result of each tool call, in the guest's CLOCK_MONOTONIC ms. */
  toolResultsAt: number[];
}
