import { spawnSync } from 'node:child_process';
import { expect, test } from 'vitest';
import { debianVersion } from '../../packaging/debian-version.js';

test.each([
  ['1.0.0-rc.1', '1.0.0'],
  ['1.0.0-rc.2', '1.0.0-rc.10'],
  ['1.0.0-beta-2', '1.0.0-rc.1'],
  ['0.9.0', '1.0.0-rc.1'],
])('dpkg sorts %s below %s', (earlier, later) => {
  const versions = [debianVersion(earlier, '9'), 'lt', debianVersion(later, '1')];
  expect(spawnSync('dpkg', ['--compare-versions', ...versions]).status).toBe(0);
});
