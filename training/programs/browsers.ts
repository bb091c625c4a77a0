import type { Scenario } from '../scenario.js';
import { display, inbox, site, until, xServer } from './peers.js';
import { type Recipe, scenariosOf } from './recipe.js';

const label = 'browser';

/** What each page uploads last. The portal frames the article, then moves on to the editor. */
const reports = { article: 'article', editor: 'editor', portal: 'editor' };
type Page = keyof typeof reports;

/** The guest has an /etc of its own. Chromium's launcher fails without a file in /etc/chromium.d. */
const configure = `sudo mkdir -p /etc/fonts /etc/chromium.d; sudo touch /etc/chromium.d/flags; mkdir profile
  echo '<fontconfig><dir>/usr/share/fonts/truetype/dejavu</dir><cachedir>/tmp/fonts</cachedir></fontconfig>' |
    sudo tee /etc/fonts/fonts.conf`;

function headless(argv: string[], ...pages: Page[]): Recipe {
  const reported = pages.map((page) => `test -s ${inbox}/${reports[page]}`).join(' && ');
  return {
    prepare: configure,
    argv: [...argv, ...pages.map((page) => `${site}/${page}.html`)],
    drive: (_, { sh }) => sh(until(reported)),
    stop: true,
    timeoutMs: 240_000,
  };
}

function windowed(argv: string[], ...pages: Page[]): Recipe {
  // Emulating a software OpenGL renderer would take minutes.
  const env = { DISPLAY: display, WEBKIT_DISABLE_COMPOSITING_MODE: '1', QT_XCB_GL_INTEGRATION: 'none' };
  return { ...headless(argv, ...pages), peers: [xServer], env };
}

const chromium = ['chromium', '--user-data-dir=profile', '--no-first-run', '--disable-gpu'];
const firefox = ['firefox-esr', '--profile', 'profile', '--no-remote'];
const qutebrowser = [
  'qutebrowser',
  '--no-err-windows',
  '--basedir',
  'profile',
  '-s',
  'qt.force_software_rendering',
  'qt-quick',
  '--qt-flag',
  'disable-gpu',
];

export const browsers: Scenario[] = [
  ...scenariosOf(
    { program: 'chromium', label },
    {
      'headless-article': headless([...chromium, '--headless'], 'article'),
      'headless-portal': { ...headless([...chromium, '--headless'], 'portal'), git: true, terminal: true },
      'window-editor': windowed(chromium, 'editor'),
      'window-tabs': { ...windowed(chromium, 'article', 'editor'), terminal: true },
    },
  ),
  ...scenariosOf(
    { program: 'firefox', label },
    {
      'headless-article': { ...headless([...firefox, '--headless'], 'article'), terminal: true },
      'headless-editor': { ...headless([...firefox, '--headless'], 'editor'), git: true },
      'window-portal': windowed(firefox, 'portal'),
    },
  ),
  ...scenariosOf(
    { program: 'surf', family: 'webkit', label },
    {
      article: windowed(['surf'], 'article'),
      editor: { ...windowed(['surf'], 'editor'), git: true, terminal: true },
      portal: windowed(['surf'], 'portal'),
    },
  ),
  ...scenariosOf(
    { program: 'qutebrowser', family: 'chromium', label },
    {
      article: { ...windowed(qutebrowser, 'article'), terminal: true },
      editor: { ...windowed(qutebrowser, 'editor'), git: true },
      portal: windowed(qutebrowser, 'portal'),
    },
  ),
];
