/** Builds the RPM. Needs no root. */
import { lstatSync, mkdirSync, readFileSync } from 'node:fs';
import { machine } from 'node:os';
import { join, resolve } from 'node:path';
import { PACKAGE_ROOT } from '../src/sys/locations.js';
import { debianVersion } from './debian-version.js';
import {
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

const PAYLOADS: Record<string, string> = {
  xz: 'w6.xzdio',
  zstd: 'w19.zstdio',
  gzip: 'w9.gzdio',
  none: 'w.ufdio',
};

/** A package owns its own directories, and not those that it shares with others. */
function fileList(stage: string): string {
  const line = (path: string): string[] => {
    if (path === PROFILE) return [`%config(noreplace) /${path}`];
    if (!lstatSync(join(stage, path)).isDirectory()) return [`"/${path}"`];
    return path.split('/').includes('agentguard') ? [`%dir "/${path}"`] : [];
  };
  return pathsUnder(stage).flatMap(line).join('\n');
}

/** Returns the package's path. */
export function buildRpm(options: PackageOptions): string {
  const { output, revision, compression } = options;
  return inScratch((work, stage) => {
    stageSystemPackage(stage, options, 'site-functions');
    normaliseModes(stage);
    // rpm sorts `~` as dpkg does, and allows no other dash.
    const version = debianVersion(manifest.version, '').slice(0, -1).replaceAll('-', '.');
    const name = `${manifest.name}-${version}-${revision}.${machine()}.rpm`;
    const macros = {
      ...{ package_version: version, package_revision: revision, package_summary: manifest.description },
      ...{ _topdir: work, _dbpath: join(work, 'database'), _rpmdir: resolve(output), _rpmfilename: name },
      ...{ stage, _binary_payload: PAYLOADS[compression] },
    };
    const spec = join(work, 'agentguard.spec');
    write(spec, `${readFileSync(join(PACKAGE_ROOT, 'packaging/agentguard.spec'))}${fileList(stage)}\n`);
    mkdirSync(output, { recursive: true });
    const definitions = Object.entries(macros).flatMap(([macro, value]) => ['--define', `${macro} ${value}`]);
    run('rpmbuild', ['-bb', '--quiet', ...definitions, spec]);
    return join(output, name);
  });
}
