/** Asks this machine's package managers which registries they use. None of the questions needs the network. */
import { type ExecFileOptions, execFile } from 'node:child_process';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { endpointOfUrl, parseEntry } from '../policy/entry.js';

/** A program's output, or undefined if it is missing, fails or takes too long. */
type Ask = (program: string, ...args: string[]) => Promise<string | undefined>;

interface Machine {
  ask: Ask;
  home: string;
  env: NodeJS.ProcessEnv;
}

export interface PackageManagers {
  /** Entries for the allowlist, each with the tools that use it. */
  registries: Map<string, string[]>;
  /** Credential files without which a package manager would not work as it does now. */
  settings: string[];
  /** Tools that are installed but named no registry. */
  silent: string[];
}

/** All the tools are asked at once, which takes a small or busy machine many seconds. */
const TIME_LIMIT_MS = 90_000;

/** Stops version managers from downloading a tool in order to answer. */
const OFFLINE = { COREPACK_ENABLE_NETWORK: '0', GOTOOLCHAIN: 'local', RUSTUP_AUTO_INSTALL: '0' };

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

/** Stable cargo cannot print its settings, so this reads them, and the indexes that it has used. */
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

/** The host and port alone. Credentials go first, since one with a slash in it would be read as the host. */
function entryOfUrl(url: string): string | undefined {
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

async function neededSettings({ ask, home }: Machine): Promise<string[]> {
  const npmrc = await ask('cat', join(home, '.npmrc'));
  // npm carries on without the file, so one with a token stays closed unless it also chooses the registry.
  const npmNeeds = npmrc && (npmrcRegistries(npmrc).length > 0 || !/_auth|_password/.test(npmrc));
  const settings = npmNeeds ? ['~/.npmrc'] : [];
  for (const file of ['.yarnrc.yml', '.m2/settings.xml', '.gradle/gradle.properties']) {
    if ((await ask('test', '-f', join(home, file))) !== undefined) settings.push(`~/${file}`);
  }
  return settings;
}

/** From `/`, so that no project's settings or programs are picked up. */
function asker(options: ExecFileOptions): Ask {
  const limits = { cwd: '/', killSignal: 'SIGKILL', encoding: 'utf8' } as const;
  return async (program, ...args) => {
    try {
      const running = promisify(execFile)(program, args, { ...options, ...limits });
      running.child.stdin?.end();
      return (await running).stdout;
    } catch {
      return undefined;
    }
  };
}

/** Under sudo, the settings that matter are the invoking user's, and that user's programs must not run as root. */
async function machineOfUser(timeout: number): Promise<Machine> {
  const directories = (process.env.PATH ?? '/usr/bin:/bin').split(':');
  const PATH = directories
    .filter((each) => each.startsWith('/') && !each.includes('/node_modules/'))
    .join(':');
  const uid = Number(process.env.SUDO_UID);
  if (process.geteuid?.() !== 0 || !(uid > 0)) {
    const env = { ...process.env, ...OFFLINE, PATH };
    return { ask: asker({ timeout, env }), home: homedir(), env };
  }
  const identity = { uid, gid: Number(process.env.SUDO_GID) || uid };
  const account = await asker({ ...identity, timeout, env: { PATH } })('getent', 'passwd', String(uid));
  const home = account?.split(':')[5] ?? '/nonexistent';
  const env = { ...OFFLINE, PATH, HOME: home };
  return { ask: asker({ ...identity, timeout, env }), home, env };
}

export async function askPackageManagers(timeLimitMs = TIME_LIMIT_MS): Promise<PackageManagers> {
  const machine = await machineOfUser(timeLimitMs);
  const answers = await Promise.all(
    Object.entries(QUESTIONS).map(async ([tool, question]) => ({
      tool,
      entries: new Set((await question(machine)).flatMap((url) => entryOfUrl(url) ?? [])),
      installed: (await machine.ask('sh', '-c', 'command -v "$0"', tool)) !== undefined,
    })),
  );
  const registries = new Map<string, string[]>();
  for (const { tool, entries } of answers) {
    for (const entry of entries) registries.set(entry, [...(registries.get(entry) ?? []), tool]);
  }
  const silent = answers
    .filter(({ installed, entries }) => installed && entries.size === 0)
    .map(({ tool }) => tool);
  return { registries, silent, settings: await neededSettings(machine) };
}
