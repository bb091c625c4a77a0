import { requireBackgroundGuest } from './background.js';
import { bootGuest } from './boot.js';
import type { Guest } from './guest.js';
import { parseKernel } from './kernel.js';
import type { Extra } from './software.js';

export interface GuestNeeds {
  cmdline?: string;
  extras?: Extra[];
}

// A kernel's test files share one worker and so this module: see `isolate` in vitest.config.js.
let current: (Required<GuestNeeds> & { guest: Promise<Guest> }) | undefined;

/**
 * The guest for this test file, with its mocks reset: `const guest = await useGuest();`
 * It is the one the previous file used, unless that one has stopped, has another command line or lacks a disk.
 */
export async function useGuest({ cmdline = '', extras = [] }: GuestNeeds = {}): Promise<Guest> {
  const kept = current?.extras ?? [];
  const missing = extras.filter((name) => !kept.includes(name));
  if (current?.cmdline !== cmdline || missing.length > 0 || !(await current.guest).channel.isOpen) {
    await current?.guest.then(
      (previous) => previous.close(),
      () => {},
    );
    // The earlier files' disks stay, so that a later file which needs one costs no boot.
    const needs = { cmdline, extras: [...kept, ...missing] };
    current = { ...needs, guest: obtainGuest(needs) };
  }
  const guest = await current.guest;
  await guest.mocks.reset();
  return guest;
}

async function obtainGuest({ cmdline, extras }: Required<GuestNeeds>): Promise<Guest> {
  const kernel = parseKernel(process.env.AGENTGUARD_TEST_KERNEL);
  if (!process.env.AGENTGUARD_TEST_BACKGROUND || cmdline !== '')
    return bootGuest({ kernel, cmdline, extras });
  const guest = await requireBackgroundGuest(kernel);
  if ((await guest.exec(['ls', '-d', ...extras.map((name) => `/opt/${name}`)])).status !== 0)
    throw new Error(
      `The guest lacks a disk. Start it with: npm run vm -- up ${kernel} --extras ${extras.join(' ')}`,
    );
  return guest;
}
