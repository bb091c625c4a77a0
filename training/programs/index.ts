import type { Scenario } from '../scenario.js';
import { browsers } from './browsers.js';
import { builds } from './builds.js';
import { chores } from './chores.js';
import { ciRunners } from './ci-runners.js';
import { daemons } from './daemons.js';
import { languageServers } from './language-servers.js';
import { packageManagers } from './package-managers.js';
import { servers } from './servers.js';
import { terminalSessions } from './terminal-sessions.js';
import { testRunners } from './test-runners.js';
import { transfers } from './transfers.js';
import { versionControl } from './version-control.js';
import { watchers } from './watchers.js';

export { disks } from './software.js';

export const scenarios: Scenario[] = [
  ...[chores, transfers, terminalSessions, servers, daemons],
  ...[versionControl, testRunners, watchers, packageManagers, languageServers, builds, ciRunners],
  browsers,
].flat();
