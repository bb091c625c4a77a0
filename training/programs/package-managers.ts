import { npmPackage, pythonPackage } from '../../test/vm/everyday/packages.js';
import type { Scenario } from '../scenario.js';
import { inbox, peerHost, site, siteDir } from './peers.js';
import { scenariosOf } from './recipe.js';

const label = 'dev tool';

const npm = ['npm', '--no-update-notifier', '--no-audit'];
const greeter = {
  name: 'greeter',
  version: '1.0.0',
  bin: { greet: 'greet.js' },
  dist: { tarball: `${site}/greeter-1.0.0.tgz` },
};
const packument = { name: 'greeter', 'dist-tags': { latest: '1.0.0' }, versions: { '1.0.0': greeter } };
const fillNpmRegistry = `${npmPackage('1.0.0')}
  cp ~/fixtures/greeter-1.0.0.tgz ${siteDir}; echo '${JSON.stringify(packument)}' >${siteDir}/greeter`;

const pipInstall = [
  ...['pip', 'install', '--disable-pip-version-check', '--no-cache-dir', '--target', 'lib'],
  ...['--index-url', site, '--trusted-host', peerHost],
];
const fillPythonIndex = `${pythonPackage}
  cp -r ~/fixtures/python ${siteDir}/greeter; cd ${siteDir}/greeter
  for file in greeter*; do echo "<a href='$file'>$file</a>"; done >index.html`;
const hasGreeter = 'test -s lib/greeter/__init__.py';

export const packageManagers: Scenario[] = [
  ...scenariosOf(
    { program: 'npm', label },
    {
      build: { project: 'node', argv: [...npm, 'run', 'build'], check: 'gzip -t out/words.js.gz' },
      test: { project: 'node', git: true, terminal: true, argv: [...npm, 'test'], prints: /3 words/ },
      install: {
        project: 'node',
        terminal: true,
        prepare: `${fillNpmRegistry}
        echo '{ "dependencies": { "greeter": "1" }, "scripts": { "postinstall": "greet" } }' >package.json`,
        argv: [...npm, 'install', '--registry', site],
        prints: /greeter 1.0.0 FIXTURE/,
      },
      publish: {
        project: 'node',
        git: true,
        argv: [
          ...npm,
          'publish',
          '--registry',
          `${site}/inbox/`,
          `--${site.replace('http:', '')}/inbox/:_authToken=dummy`,
        ],
        check: `grep -q _attachments ${inbox}/words; git rev-parse v1.0.0`,
      },
    },
  ),
  ...scenariosOf(
    { program: 'pip', label },
    {
      wheel: {
        project: 'python',
        terminal: true,
        prepare: fillPythonIndex,
        argv: [...pipInstall, 'greeter'],
        check: hasGreeter,
        timeoutMs: 90_000,
      },
      source: {
        project: 'python',
        git: true,
        prepare: fillPythonIndex,
        argv: [...pipInstall, '--no-binary', 'greeter', 'greeter'],
        check: hasGreeter,
        timeoutMs: 90_000,
      },
    },
  ),
];
