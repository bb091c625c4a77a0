/** Builds the Debian package from the checkout's build and the Node that runs this. Needs no root. */
import { execFileSync } from 'node:child_process';
import { createHash } from 'node:crypto';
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
import { dirname, join } from 'node:path';
import { gzipSync } from 'node:zlib';
import '../src/cli/commands.js';
import { program } from '../src/cli/program.js';
import { shellScript } from '../src/cli/run/shell-init.js';
import { copyPackage } from '../src/service/runtime.js';
import { PACKAGE_ROOT } from '../src/sys/locations.js';
import { commandTree } from './command-tree.js';
import { bashCompletion, fishCompletion, zshCompletion } from './completions.js';
import { debianVersion } from './debian-version.js';
import { manualPage } from './manual.js';

export interface DebOptions {
  /** The directory for the package. */
  output: string;
  /** Follows package.json's version. apt installs a package over another only if its version is higher. */
  revision: string;
  /** As for `dpkg-deb -Z`. */
  compression: string;
  /** Called with the staged copy of agentguard, before it is packed. */
  amend?: (root: string) => void;
}

const HOME = 'usr/lib/agentguard';
const DOCS = 'usr/share/doc/agentguard';
const PROFILE = 'etc/profile.d/agentguard.sh';
const SHELL_FUNCTIONS = 'usr/share/agentguard/shell-init.sh';
const manifest = JSON.parse(readFileSync(join(PACKAGE_ROOT, 'package.json'), 'utf8'));

function run(tool: string, args: string[], cwd?: string): string {
  try {
    return execFileSync(tool, args, { cwd, encoding: 'utf8', stdio: 'pipe' }).trim();
  } catch (error) {
    const { code, stderr } = error as NodeJS.ErrnoException & { stderr?: string };
    throw new Error(code === 'ENOENT' ? `${tool} is missing; install dpkg-dev` : stderr);
  }
}

function write(path: string, contents: string | Buffer): void {
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, contents);
}

function pathsUnder(directory: string): string[] {
  return (readdirSync(directory, { recursive: true }) as string[]).sort();
}

/** Where Node's own archives, NodeSource's package and Debian's keep it. */
function nodeLicence(): Buffer {
  const places = ['LICENSE', 'share/doc/nodejs/LICENSE', 'share/doc/nodejs/copyright'];
  const found = places.map((place) => join(process.execPath, '../..', place)).find(existsSync);
  if (!found) throw new Error(`cannot find the licence of ${process.execPath}, which has to ship with it`);
  return readFileSync(found);
}

function stageProgram(stage: string): void {
  const root = join(stage, HOME);
  copyPackage(root);
  // The addons were compiled for this Node, and an upgrade of the system's must not stop the next boot.
  cpSync(process.execPath, join(root, 'bin/node'));
  const main = join(root, manifest.bin.agentguard);
  writeFileSync(main, readFileSync(main, 'utf8').replace(/^(#!.*\n)?/, `#!/${HOME}/bin/node\n`));
  mkdirSync(join(stage, 'usr/bin'));
  symlinkSync(`../lib/agentguard/${manifest.bin.agentguard}`, join(stage, 'usr/bin/agentguard'));
}

function stageHelp(stage: string): void {
  const commands = commandTree(program);
  const files = {
    'usr/share/man/man1/agentguard.1.gz': gzipSync(manualPage(commands, manifest.version), { level: 9 }),
    'usr/share/bash-completion/completions/agentguard': bashCompletion(commands),
    'usr/share/zsh/vendor-completions/_agentguard': zshCompletion(commands),
    'usr/share/fish/vendor_completions.d/agentguard.fish': fishCompletion(commands),
    [`${DOCS}/copyright`]: readFileSync(join(PACKAGE_ROOT, 'LICENSE')),
    [`${DOCS}/copyright.node`]: nodeLicence(),
  };
  for (const [path, contents] of Object.entries(files)) write(join(stage, path), contents);
  for (const part of ['README.md', 'docs', 'packaging/ansible', 'packaging/ci'])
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

/** The packages that hold the libraries which Node and the addons are linked against. */
function libraryDependencies(stage: string, work: string): string {
  const root = join(stage, HOME);
  const binaries = ['bin/node', ...pathsUnder(root).filter((path) => path.endsWith('.node'))];
  // dpkg-shlibdeps insists on a source package around it.
  write(join(work, 'debian/control'), '');
  return run('dpkg-shlibdeps', ['-O', ...binaries.map((path) => join(root, path))], work).replace(
    'shlibs:Depends=',
    '',
  );
}

function stageControl(stage: string, fields: Record<string, string>): void {
  const files = pathsUnder(stage).filter((path) => lstatSync(join(stage, path)).isFile());
  const bytes = files.reduce((sum, path) => sum + lstatSync(join(stage, path)).size, 0);
  const digest = (path: string): string =>
    createHash('md5')
      .update(readFileSync(join(stage, path)))
      .digest('hex');
  const control = Object.entries({ 'Installed-Size': Math.ceil(bytes / 1024), ...fields });
  cpSync(join(PACKAGE_ROOT, 'packaging/debian'), join(stage, 'DEBIAN'), { recursive: true });
  write(join(stage, 'DEBIAN/md5sums'), files.map((path) => `${digest(path)}  ${path}\n`).join(''));
  write(join(stage, 'DEBIAN/conffiles'), `/${PROFILE}\n`);
  write(join(stage, 'DEBIAN/control'), control.map(([name, value]) => `${name}: ${value}\n`).join(''));
}

/** Whatever the builder's umask was: the daemon runs only what root alone can change. */
function normaliseModes(stage: string): void {
  for (const path of ['', ...pathsUnder(stage)].map((each) => join(stage, each))) {
    const found = lstatSync(path);
    if (!found.isSymbolicLink()) chmodSync(path, found.mode & 0o100 ? 0o755 : 0o644);
  }
}

/** Returns the package's path. */
export function buildDeb({ output, revision, compression, amend }: DebOptions): string {
  if (!/^\d[\w.+~]*$/.test(revision) || revision.includes('_'))
    throw new Error(
      `"${revision}" is no Debian revision: start with a digit, then use letters, digits and . + ~`,
    );
  const work = mkdtempSync(join(tmpdir(), 'agentguard-deb-'));
  try {
    const stage = join(work, 'stage');
    const [version, architecture] = [
      debianVersion(manifest.version, revision),
      run('dpkg', ['--print-architecture']),
    ];
    const { DEBFULLNAME = 'agentguard', DEBEMAIL = 'root@localhost' } = process.env;
    stageProgram(stage);
    amend?.(join(stage, HOME));
    stageHelp(stage);
    stageShellFunctions(stage);
    stageControl(stage, {
      Package: manifest.name,
      Version: version,
      Architecture: architecture,
      Maintainer: `${DEBFULLNAME} <${DEBEMAIL}>`,
      Section: 'admin',
      Priority: 'optional',
      // The addon's symbols are older than the libbpf that the programs need.
      Depends: `${libraryDependencies(stage, work)}, libbpf1 (>= 1:1.1)`,
      Recommends: 'git, openssh-client',
      Description: `kernel-enforced policy for AI agents\n ${manifest.description}.`,
    });
    normaliseModes(stage);
    const file = join(output, `${manifest.name}_${version}_${architecture}.deb`);
    mkdirSync(output, { recursive: true });
    run('dpkg-deb', ['--root-owner-group', `-Z${compression}`, '--build', stage, file]);
    return file;
  } finally {
    rmSync(work, { recursive: true, force: true });
  }
}
