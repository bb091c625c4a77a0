import { type Scenario, TIMEOUT_MS } from '../scenario.js';
import { freshEnv } from './command-lines.js';
import { display, ensureRunning, pagesDir, pagesServer, pagesUrl, until, xServer } from './peers.js';
import { terminalSize } from './recipe.js';

/** Under emulation, Chromium and Firefox have begun to load the page by then, but not finished. */
const VISIT_SECONDS = 200;

/** What each page uploads last. The portal frames the article, then moves on to the editor. */
const reports = { article: 'article', editor: 'editor', portal: 'editor' };
type Page = keyof typeof reports;

/** Emulating a software OpenGL renderer would take minutes. */
const windowEnv = { DISPLAY: display, WEBKIT_DISABLE_COMPOSITING_MODE: '1' };

/** A family is an engine. */
function visits(
  program: string,
  family: string,
  runs: Record<string, [argv: string[], page: Page]>,
): Scenario[] {
  return Object.entries(runs).map(([name, [argv, page]], index) => {
    const id = `${program}-${name}`;
    const play: Scenario['play'] = async (guest, start) => {
      const cwd = `/home/dev/${id}`;
      const env = { ...freshEnv(cwd), ...windowEnv };
      const options = { user: 'dev', env, timeoutMs: TIMEOUT_MS };
      for (const peer of [pagesServer, xServer]) await ensureRunning(guest, peer);
      await guest.must(
        `cp -r /opt/corpus/site ${pagesDir}/${id}; mkdir -p $HOME ${cwd}/profile ${pagesDir}/${id}/inbox`,
        options,
      );
      const terminal = index % 2 ? terminalSize : undefined;
      const browser = start([...argv, `${pagesUrl}/${id}/${page}.html`], { ...options, cwd, terminal });
      const report = `test -s ${pagesDir}/${id}/inbox/${reports[page]}`;
      const isRunning = `kill -0 ${await browser.pid()}`;
      const waiting = until(`${report} || ! ${isRunning} || ((SECONDS > ${VISIT_SECONDS}))`, 2);
      const { status } = await guest.exec(`${waiting}; ${isRunning}`, options);
      if (status !== 0) throw new Error(`It ended: ${(browser.stdout + browser.stderr).slice(-800)}`);
      return undefined;
    };
    return { program, family, name, label: 'browser', lane: 'browser', play };
  });
}

const chromium = ['chromium', '--user-data-dir=profile', '--no-first-run', '--disable-gpu'];
const firefox = ['firefox-esr', '--profile', 'profile', '--no-remote'];
const playwright = `(async () => {
  const { chromium } = require('/opt/corpus-npm/node_modules/playwright-core');
  const browser = await chromium.launch({ executablePath: '/usr/bin/chromium', args: ['--disable-gpu'], timeout: 0 });
  await (await browser.newPage()).goto(process.argv[1], { timeout: 0 });
})()`;

/** luakit is left out on purpose: the guest tests need a browser that the model has never seen. */
export const browsers: Scenario[] = [
  ...visits('surf', 'webkit', {
    article: [['surf'], 'article'],
    editor: [['surf'], 'editor'],
    portal: [['surf'], 'portal'],
  }),
  ...visits('chromium', 'chromium', {
    'headless-article': [[...chromium, '--headless'], 'article'],
  }),
  ...visits('firefox', 'firefox', {
    'headless-article': [[...firefox, '--headless'], 'article'],
  }),
  ...visits('playwright', 'chromium', { article: [['node', '-e', playwright], 'article'] }),
];
