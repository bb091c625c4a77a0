import { requireBackgroundGuest } from './background.js';
import { bootGuest } from './boot.js';
import type { Guest } from './guest.js';
import { parseKernel } from './kernel.js';

// A kernel's test files share one worker and so this module: see `isolate` in vitest.config.js.
let current: { cmdline: string; guest: Promise<Guest> } | undefined;

/**
 * The guest for this test file, with its mocks reset: `const guest = await useGuest();`
 * It is the one the previous file used, unless that one has stopped or has another command line.
 */
export async function useGuest({ cmdline = '' } = {}): Promise<Guest> {
  if (current?.cmdline !== cmdline || !(await current.guest).channel.isOpen) {
    await current?.guest.then(
      (previous) => previous.close(),
      () => {},
    );
    current = { cmdline, guest: obtainGuest(cmdline) };
  }
  const guest = await current.guest;
  await guest.mocks.reset();
  return guest;
}

function obtainGuest(cmdline: string): Promise<Guest> {
  const kernel = parseKernel(process.env.AGENTGUARD_TEST_KERNEL);
  const useBackground = process.env.AGENTGUARD_TEST_BACKGROUND && cmdline === '';
  return useBackground ? requireBackgroundGuest(kernel) : bootGuest({ kernel, cmdline });
}
