import { type Browser, chromium } from 'playwright-core';

/** The system's own, in which no name resolves. */
export function launchChromium(): Promise<Browser> {
  return chromium.launch({
    executablePath: process.env.CHROMIUM ?? '/usr/bin/chromium',
    args: ['--host-resolver-rules=MAP * ~NOTFOUND'],
  });
}
