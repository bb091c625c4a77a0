/** Asks this machine's package managers which registries they use, without using the network. */
import { join } from 'node:path';
import { endpointOfUrl, parseEntry } from '../../policy/read/entry.js';
import { textHoldsSecret } from '../../sys/secret-detection.js';
import { isInstalled, type Machine } from './init-machine.js';

export interface PackageManagers {
  /** Entries for the allowlist, each with the tools that use it. */
  registries: Map<string, string[]>;
  /** Settings files that hold a token, and so are closed to agents. */
  closed: string[];
  /** Tools that are installed but named no registry. */
  silent: string[];
  /** Tools that did not answer a question in time. */
  timedOut: string[];
}

/** pip's default index serves its files from a second host, which only pip's own code names. */
const PIP_QUESTION = `
from pip._internal.commands import create_command
from pip._internal.models.index import PyPI
options, _ = create_command("install").parse_args([])
for url in [options.index_url, *options.extra_index_urls]:
    print(url)
    if url.rstrip("/") == PyPI.simple_url:
        print("https://" + PyPI.file_storage_domain)
`;

function captures(text: string | undefined, pattern: RegExp): string[] {
  return [...(text ?? '').matchAll(pattern)].map((match) => match[1] ?? '');
}

function npmrcRegistries(npmrc: string | undefined): string[] {
  return captures(npmrc, /^[ \t]*(?:@[\w.-]+:)?registry[ \t]*=[ \t]*"?([^\s"]+)/gm);
}

async function askNpm({ ask, home }: Machine) {
  const settings = await ask('npm', 'config', 'list', '--json', '--logs-max=0', '--no-update-notifier');
  // npm hides a registry whose URL holds a password.
  const hidden = npmrcRegistries(await ask('cat', join(home, '.npmrc')));
  return [...captures(settings, /"(?:@[\w.-]+:)?registry": *"([^"]+)"/g), ...hidden];
}

async function askYarn({ ask }: Machine) {
  const keys = ['registry', 'npmRegistryServer'];
  return (await Promise.all(keys.map((key) => ask('yarn', 'config', 'get', key)))).map((url) => url ?? '');
}

async function askGo({ ask }: Machine) {
  const [proxies = '', checksums = ''] = (await ask('go', 'env', 'GOPROXY', 'GOSUMDB'))?.split('\n') ?? [];
  const database = checksums.split(' ')[1] ?? checksums.split('+')[0] ?? '';
  return [...proxies.split(/[,|]/), database]
    .filter((value) => /[.:]/.test(value))
    .map((value) => (value.includes('://') ? value : `https://${value}`));
}

/** Stable cargo cannot print its settings, so this reads its config and the indexes that it has used. */
async function askCargo({ ask, home, env }: Machine) {
  const cargoHome = env.CARGO_HOME ?? join(home, '.cargo');
  const config =
    (await ask('cat', join(cargoHome, 'config.toml'))) ?? (await ask('cat', join(cargoHome, 'config')));
  const indexes = await ask(
    'find',
    join(cargoHome, 'registry/index'),
    '-maxdepth',
    '2',
    '-name',
    'config.json',
  );
  const used = await Promise.all(
    captures(indexes, /^(.+)$/gm).map(async (file) => [
      ...captures(file, /\/([^/]+)-[\da-f]+\/config\.json$/g).map((host) => `https://${host}`),
      ...captures(await ask('cat', file), /"dl": *"([^"]+)"/g),
    ]),
  );
  return [
    ...captures(config, /^[^#\n]*\b(?:index|registry) *= *["'](?:sparse\+)?([^"']+)/gm),
    ...used.flat(),
  ];
}

async function askMaven({ ask, home }: Machine) {
  const settings = (await ask('cat', join(home, '.m2/settings.xml')))?.replace(/<!--.*?-->/gs, '');
  return captures(settings, /<url>([^<]+)/g);
}

const QUESTIONS: Record<string, (machine: Machine) => Promise<string[]>> = {
  npm: askNpm,
  pnpm: async ({ ask }) => captures(await ask('pnpm', 'config', 'get', 'registry'), /(\S+)/g),
  yarn: askYarn,
  pip: async ({ ask }) => captures(await ask('python3', '-c', PIP_QUESTION), /(\S+)/g),
  cargo: askCargo,
  go: askGo,
  gem: async ({ ask }) => captures(await ask('gem', 'sources', '--list'), /(\S+)/g),
  mvn: askMaven,
};

/** Returns HOST:PORT. Credentials are stripped first, since a slash in them would be misparsed. */
export function entryOfUrl(url: string): string | undefined {
  const endpoint = endpointOfUrl(url.trim().replace(/:\/\/.*[^/]@/, '://'));
  if (endpoint === undefined || !/^[\w.:[\]-]+$/.test(endpoint)) return undefined;
  const entry = endpoint.replace(/^(?!localhost:)([\w-]+):/, '$1.:');
  try {
    parseEntry(entry);
    return entry;
  } catch {
    return undefined;
  }
}

const SETTINGS_FILES = [
  ...['.npmrc', '.yarnrc.yml', '.bunfig.toml', '.config/pip/pip.conf', '.pip/pip.conf'],
  ...['.m2/settings.xml', '.gradle/gradle.properties', '.bundle/config'],
];

/** A settings file without a token needs no exception: it stays readable until it holds one. */
async function filesWithTokens({ ask, home }: Machine): Promise<string[]> {
  const texts = await Promise.all(SETTINGS_FILES.map((file) => ask('cat', join(home, file))));
  return SETTINGS_FILES.filter((_, index) => textHoldsSecret(texts[index] ?? '')).map((file) => `~/${file}`);
}

export async function askPackageManagers(machine: Machine): Promise<PackageManagers> {
  const timedOut = new Set<string>();
  const answers = await Promise.all(
    Object.entries(QUESTIONS).map(async ([tool, question]) => {
      const urls = await question({ ...machine, ask: machine.askNoting(() => timedOut.add(tool)) });
      return {
        tool,
        entries: new Set(urls.flatMap((url) => entryOfUrl(url) ?? [])),
        installed: await isInstalled(machine, tool),
      };
    }),
  );
  const registries = new Map<string, string[]>();
  for (const { tool, entries } of answers) {
    for (const entry of entries) registries.set(entry, [...(registries.get(entry) ?? []), tool]);
  }
  const silent = answers
    .filter(({ installed, entries }) => installed && entries.size === 0)
    .map(({ tool }) => tool);
  return { registries, silent, timedOut: [...timedOut].sort(), closed: await filesWithTokens(machine) };
}
