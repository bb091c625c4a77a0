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

function headless(argv: string[], page: Page): Recipe {
  return {
    prepare: configure,
    argv: [...argv, `${site}/${page}.html`],
    drive: (_, { sh }) => sh(until(`test -s ${inbox}/${reports[page]}`)),
    stop: true,
    timeoutMs: 300_000,
  };
}

function windowed(argv: string[], page: Page): Recipe {
  // Emulating a software OpenGL renderer would take minutes.
  const env = { DISPLAY: display, WEBKIT_DISABLE_COMPOSITING_MODE: '1' };
  return { ...headless(argv, page), peers: [xServer], env };
}

const chromium = ['chromium', '--user-data-dir=profile', '--no-first-run', '--disable-gpu'];
const firefox = ['firefox-esr', '--profile', 'profile', '--no-remote'];

export const browsers: Scenario[] = [
  ...scenariosOf(
    { program: 'chromium', label },
    {
      'headless-article': headless([...chromium, '--headless'], 'article'),
      'headless-portal': { ...headless([...chromium, '--headless'], 'portal'), git: true, terminal: true },
      'window-editor': windowed(chromium, 'editor'),
    },
  ),
  ...scenariosOf(
    { program: 'firefox', label },
    {
      'headless-article': { ...headless([...firefox, '--headless'], 'article'), terminal: true },
      'headless-editor': { ...headless([...firefox, '--headless'], 'editor'), git: true },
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
];
