/** Lays out what the packages and the image hold, from the checkout's build and the Node that runs this. */
import { execFileSync } from 'node:child_process';
import {
  chmodSync,
  cpSync,
  existsSync,
  lstatSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  rmSync,
  symlinkSync,
  writeFileSync,
} from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join, relative } from 'node:path';
import { gzipSync } from 'node:zlib';
import '../src/cli/commands.js';
import { program } from '../src/cli/program.js';
import { shellScript } from '../src/cli/run/shell-init.js';
import { copyPackage } from '../src/service/runtime.js';
import { PACKAGE_ROOT } from '../src/sys/locations.js';
import { commandTree } from './command-tree.js';
import { bashCompletion, fishCompletion, zshCompletion } from './completions.js';
import { manualPage } from './manual.js';

export interface PackageOptions {
  /** The directory for the package. */
  output: string;
  /** Follows package.json's version. A package is installed over another only if its version is higher. */
  revision: string;
  /** xz, zstd, gzip or none. */
  compression: string;
  /** Called with the staged copy of agentguard, before it is packed. */
  amend?: (root: string) => void;
}

export const HOME = 'usr/lib/agentguard';
export const PROFILE = 'etc/profile.d/agentguard.sh';
const DOCS = 'usr/share/doc/agentguard';
const SHELL_FUNCTIONS = 'usr/share/agentguard/shell-init.sh';
export const manifest = JSON.parse(readFileSync(join(PACKAGE_ROOT, 'package.json'), 'utf8'));

const PACKAGE_OF: Record<string, string> = {
  'dpkg-shlibdeps': 'dpkg-dev',
  rpmbuild: 'rpm-build, or rpm on Debian',
};

export function run(tool: string, args: string[], cwd?: string): string {
  try {
    return execFileSync(tool, args, { cwd, encoding: 'utf8', stdio: 'pipe' }).trim();
  } catch (error) {
    const { code, stderr } = error as NodeJS.ErrnoException & { stderr?: string };
    throw new Error(code === 'ENOENT' ? `${tool} is missing; install ${PACKAGE_OF[tool] ?? tool}` : stderr);
  }
}

export function write(path: string, contents: string | Buffer): void {
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, contents);
}

export function pathsUnder(directory: string): string[] {
  return (readdirSync(directory, { recursive: true }) as string[]).sort();
}

/** Where Node's own archives, NodeSource's package, Debian's and Fedora's keep it. */
function nodeLicence(): Buffer {
  const places = [
    'LICENSE',
    'share/doc/nodejs/LICENSE',
    'share/doc/nodejs/copyright',
    'share/licenses/nodejs/LICENSE',
  ];
  const found = places.map((place) => join(process.execPath, '../..', place)).find(existsSync);
  if (!found) throw new Error(`cannot find the licence of ${process.execPath}, which has to ship with it`);
  return readFileSync(found);
}

export function stageProgram(stage: string, home: string): void {
  const root = join(stage, home);
  copyPackage(root);
  // The addons were compiled for this Node, and an upgrade of the system's must not stop the next boot.
  cpSync(process.execPath, join(root, 'bin/node'));
  const main = join(root, manifest.bin.agentguard);
  writeFileSync(main, readFileSync(main, 'utf8').replace(/^(#!.*\n)?/, `#!/${home}/bin/node\n`));
  mkdirSync(join(stage, 'usr/bin'), { recursive: true });
  symlinkSync(relative(join(stage, 'usr/bin'), main), join(stage, 'usr/bin/agentguard'));
  write(join(stage, DOCS, 'copyright'), readFileSync(join(PACKAGE_ROOT, 'LICENSE')));
  write(join(stage, DOCS, 'copyright.node'), nodeLicence());
}

function stageHelp(stage: string, zshDirectory: string): void {
  const commands = commandTree(program);
  const files = {
    'usr/share/man/man1/agentguard.1.gz': gzipSync(manualPage(commands, manifest.version), { level: 9 }),
    'usr/share/bash-completion/completions/agentguard': bashCompletion(commands),
    [`usr/share/zsh/${zshDirectory}/_agentguard`]: zshCompletion(commands),
    'usr/share/fish/vendor_completions.d/agentguard.fish': fishCompletion(commands),
  };
  for (const [path, contents] of Object.entries(files)) write(join(stage, path), contents);
  for (const part of ['README.md', 'docs', 'packaging/ansible', 'packaging/chart', 'packaging/ci'])
    cpSync(join(PACKAGE_ROOT, part), join(stage, DOCS, part), { recursive: true });
}

/**
 * What `shell-init` prints, so that no login starts Node. The file in /etc is the administrator's to change or
 * delete, and stays after a removal, so it only reads the other.
 */
function stageShellFunctions(stage: string): void {
  write(join(stage, SHELL_FUNCTIONS), shellScript('sh'));
  write(join(stage, 'usr/share/fish/vendor_conf.d/agentguard.fish'), shellScript('fish'));
  write(
    join(stage, PROFILE),
    `# Sends a plainly typed claude, codex and the like through "agentguard run".\n` +
      `if [ -r /${SHELL_FUNCTIONS} ]; then . /${SHELL_FUNCTIONS}; fi\n`,
  );
}

/** Whatever the builder's umask was: the daemon runs only what root alone can change. */
export function normaliseModes(stage: string): void {
  for (const path of ['', ...pathsUnder(stage)].map((each) => join(stage, each))) {
    const found = lstatSync(path);
    if (!found.isSymbolicLink()) chmodSync(path, found.mode & 0o100 ? 0o755 : 0o644);
  }
}

/** Calls `build` with a scratch directory, and with the directory in it that stands for `/`. */
export function inScratch<Result>(build: (work: string, stage: string) => Result): Result {
  const work = mkdtempSync(join(tmpdir(), 'agentguard-package-'));
  try {
    return build(work, join(work, 'stage'));
  } finally {
    rmSync(work, { recursive: true, force: true });
  }
}

/** What the .deb and the RPM both hold. `zshDirectory` differs between their systems. */
export function stageSystemPackage(
  stage: string,
  { revision, amend }: PackageOptions,
  zshDirectory: string,
): void {
  if (!/^\d[A-Za-z\d.+~]*$/.test(revision))
    throw new Error(`"${revision}" is no revision: start with a digit, then use letters, digits and . + ~`);
  stageProgram(stage, HOME);
  amend?.(join(stage, HOME));
  stageHelp(stage, zshDirectory);
  stageShellFunctions(stage);
}
