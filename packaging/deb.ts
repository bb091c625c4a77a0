/** Builds the Debian package. Needs no root. */
import { createHash } from 'node:crypto';
import { cpSync, lstatSync, mkdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { PACKAGE_ROOT } from '../src/sys/locations.js';
import { debianVersion } from './debian-version.js';
import {
  HOME,
  inScratch,
  manifest,
  normaliseModes,
  type PackageOptions,
  PROFILE,
  pathsUnder,
  run,
  stageSystemPackage,
  write,
} from './stage.js';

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

/** Returns the package's path. */
export function buildDeb(options: PackageOptions): string {
  const { output, revision, compression } = options;
  return inScratch((work, stage) => {
    const [version, architecture] = [
      debianVersion(manifest.version, revision),
      run('dpkg', ['--print-architecture']),
    ];
    const { DEBFULLNAME = 'agentguard', DEBEMAIL = 'root@localhost' } = process.env;
    stageSystemPackage(stage, options, 'vendor-completions');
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
  });
}
