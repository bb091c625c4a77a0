import { defineConfig } from 'vitest/config';
import { BaseSequencer } from 'vitest/node';

// By name, so that the one file which needs a boot of its own can come last.
class InOrderOfName extends BaseSequencer {
  async sort(files) {
    const key = ({ project, moduleId }) => `${project.name} ${moduleId}`;
    return files.toSorted((one, other) => key(one).localeCompare(key(other)));
  }
}

const slowTests = process.env.AGENTGUARD_TEST_SLOW ? [] : ['**/*.slow.test.ts'];

// `npm test` runs the core enforcement tests on both of its guests, and shares out these: the tests of
// user space, and those that take minutes. `npm run test:kernels` runs everything everywhere.
const ONE_GUEST_ONLY = {
  6.1: [
    ...['commands/**', 'config/**', 'fleet/**', 'guest.test.ts', 'way-in/**', 'files/many-mounts.test.ts'],
    ...[
      'network/{clients,leases,resolver}.test.ts',
      'recognition/classifier.test.ts',
      'stress/reloads.test.ts',
    ],
  ],
  newest: ['containers/**', 'everyday/**', 'homes/**'],
};

const otherGuestsShare = (kernel) =>
  Object.entries(process.env.AGENTGUARD_TEST_SHARED ? ONE_GUEST_ONLY : {})
    .flatMap(([owner, files]) => (owner === kernel ? [] : files))
    .map((files) => `test/vm/${files}`);

// Without isolation a kernel's test files run in turn in one worker, which boots the guest once.
const guestProject = (kernel, groupOrder) => ({
  test: {
    name: `linux-${kernel}`,
    include: ['test/vm/**/*.test.ts'],
    exclude: [
      ...slowTests,
      ...otherGuestsShare(kernel),
      ...(process.env.AGENTGUARD_TEST_SERVICE ? [] : ['test/vm/service/**']),
    ],
    env: { AGENTGUARD_TEST_KERNEL: kernel },
    pool: 'forks',
    isolate: false,
    fileParallelism: false,
    sequence: { groupOrder },
    testTimeout: 300_000,
    hookTimeout: 300_000,
  },
});

export default defineConfig({
  test: {
    sequence: { sequencer: InOrderOfName },
    projects: [
      {
        test: {
          name: 'unit',
          include: ['test/**/*.test.ts'],
          exclude: ['test/vm/**', ...slowTests],
          testTimeout: 60_000,
        },
      },
      ...['6.1', '6.12', '6.18', 'newest'].map((kernel, index) => guestProject(kernel, index + 1)),
    ],
  },
});
