import { homedir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';

export const checkoutDir = fileURLToPath(new URL('../../..', import.meta.url));
export const vmDir = join(checkoutDir, 'test/vm');
export const machineDir = join(vmDir, 'machine');
export const cacheDir = join(process.env.XDG_CACHE_HOME || join(homedir(), '.cache'), 'agentguard-test');
export const logDir = join(checkoutDir, '.cache/vm');
