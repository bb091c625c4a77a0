import type { Guest } from '../test/vm/harness/guest.js';
import type { Command, GuestProcess, SpawnOptions } from '../test/vm/harness/guest-process.js';

/** For a light program, on one emulated CPU that several runs share. */
export const TIMEOUT_MS = 300_000;

/** A script is run by the launching shell itself, so that its command is that shell's child. */
export type Start = (command: Command, options: SpawnOptions) => GuestProcess;

/** One run of one program in the guest. */
export interface Scenario {
  program: string;
  /** Unique within the program. */
  name: string;
  /** Shared by a program and its forks, which are held out together. Default: the program. */
  family?: string;
  label: 'agent' | 'browser' | 'dev tool' | 'none';
  /** Written for the corpus. */
  homeMade?: true;
  /** Scenarios of one lane share a server or need much memory, so they run one at a time. */
  lane?: 'browser' | 'model' | 'site';
  /**
   * Prepares the run, calls `start` once, and drives the program until it has ended. Only what descends
   * from `start` is recorded, so peers such as a job server or an ssh client go through `guest`.
   * It throws unless the program really did its work.
   */
  play(guest: Guest, start: Start): Promise<Played | undefined>;
}

export interface Played {
  /** For an agent: when the model got the result of each tool call, in the guest's CLOCK_MONOTONIC ms. */
  toolResultsAt: number[];
}
