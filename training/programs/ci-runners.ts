import type { Scenario } from '../scenario.js';
import type { Job } from './fixtures/ci-runner.js';
import { buildbotMaster, inbox, peerHost, site, siteDir, until } from './peers.js';
import { type Recipe, scenariosOf } from './recipe.js';

const label = 'none';

function buildbotWorker(name: string): Recipe {
  return {
    peers: [buildbotMaster],
    prepare: `buildbot-worker create-worker . ${peerHost}:9989 ${name} dummy`,
    argv: ['buildbot-worker', 'start', '--nodaemon'],
    drive: (_, { sh }) => sh(until(`test -s ${inbox}/result`)),
    stop: true,
    timeoutMs: 90_000,
  };
}

/** The server has nothing at first, and again after each job. */
function working(argv: string[], jobs: Job[]): Recipe {
  return {
    argv: [...argv, site],
    answers: [null, ...jobs.flatMap((job) => [job, null])].map((answer) => JSON.stringify(answer)),
    drive: (_, { sh }) => sh(until(`[ "$(grep -cs . ${inbox}/results)" = ${jobs.length} ]`)),
    stop: true,
    check: `test $(grep -c passed ${inbox}/results) = ${jobs.length}`,
  };
}

const publishedProject = {
  project: 'c',
  git: true,
  prepare: `git clone -q --bare . ${siteDir}/git/words.git`,
} as const;
const checkOutAndBuild: Job = {
  steps: [
    `git clone ${site}/git/words.git job`,
    'git -C job log --oneline',
    'make -C job words',
    "job/words 'a b'",
    'rm -rf job',
  ],
};
const smallJobs: Job[] = [
  { steps: ['ls -l', 'wc -l *.txt'] },
  { steps: ['grep -n rent *.txt'] },
  { steps: ['sort expenses.txt | head -2', 'uname -a', 'df -h .'] },
];
const packaging: Job = {
  steps: [
    'env | sort',
    'seq 5000',
    'head -c 3000000 /dev/urandom >image',
    'tar -cf release.tar image *.txt',
    'sha256sum release.tar',
  ],
  artefact: 'release.tar',
};

/** Hosted services send dozens of variables with each job, which make up most of its size. */
function pipeline(jobs: [variableCount: number, steps: string[]][]): Recipe {
  const descriptions = jobs.map(([length, steps]) => {
    const variables = Array.from({ length }, (_, index) => [
      `CI_SETTING_${index}`,
      `${site}/settings/${index}`,
    ]);
    return JSON.stringify({ steps, variables: Object.fromEntries(variables) });
  });
  return {
    project: 'c',
    argv: ['pipeline-worker.pl', site],
    answers: [...descriptions, 'null'],
    check: `test $(grep -c passed ${inbox}/results) = ${jobs.length}`,
  };
}

// Each of these prints between 10 and 200 KB.
const longLogs = {
  preprocess: 'cc -E main.c',
  headers: 'ls -l /usr/include/linux',
  build: 'make -d words',
  disassemble: 'objdump -D words',
  symbols: 'nm -D /usr/lib/x86_64-linux-gnu/libc.so.6',
  inspect: 'readelf -a words',
};

const homeMade = { family: 'ci-runner', label, homeMade: true } as const;
const inPython = ['ci-runner.py'];
const inNode = ['node', '/opt/corpus/ci-runner.mjs'];

export const ciRunners: Scenario[] = [
  ...scenariosOf(
    { program: 'pipeline-worker', family: 'ci-runner', label, homeMade: true },
    {
      'one-job': { ...pipeline([[110, Object.values(longLogs)]]), git: true },
      stages: {
        ...pipeline([
          [40, [longLogs.headers, longLogs.preprocess]],
          [120, [longLogs.build, 'ls', longLogs.inspect]],
          [70, [longLogs.symbols]],
        ]),
        terminal: true,
      },
      matrix: pipeline(
        [35, 90, 50, 125, 60].map((count) => [count, [`seq -f 'test %g ... ok' ${count * 40}`]]),
      ),
    },
  ),
  ...scenariosOf(
    { program: 'ci-runner-python', ...homeMade },
    {
      build: { ...working(inPython, [checkOutAndBuild]), ...publishedProject },
      'small-jobs': { ...working(inPython, smallJobs), terminal: true },
      artefact: working(inPython, [packaging]),
    },
  ),
  ...scenariosOf(
    { program: 'ci-runner-node', ...homeMade },
    {
      build: { ...working(inNode, [checkOutAndBuild]), ...publishedProject, terminal: true },
      'small-jobs': { ...working(inNode, smallJobs), git: true },
      artefact: working(inNode, [packaging, ...smallJobs.slice(0, 1)]),
    },
  ),
  ...scenariosOf(
    { program: 'buildbot-worker', label },
    {
      compile: buildbotWorker('compile'),
      checks: { ...buildbotWorker('checks'), git: true, terminal: true },
      artefact: buildbotWorker('artefact'),
      'long-logs': buildbotWorker('long-logs'),
    },
  ),
];
