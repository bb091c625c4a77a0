import { realAgents } from './agents/real.js';
import { scenarios as loops } from './loops/index.js';
import { browsers } from './programs/browsers.js';
import { builds } from './programs/builds.js';
import { chores } from './programs/chores.js';
import { ciRunners } from './programs/ci-runners.js';
import { daemons } from './programs/daemons.js';
import { languageServers } from './programs/language-servers.js';
import { packageManagers } from './programs/package-managers.js';
import { people } from './programs/people.js';
import { servers } from './programs/servers.js';
import { terminalSessions } from './programs/terminal-sessions.js';
import { testRunners } from './programs/test-runners.js';
import { toolchains } from './programs/toolchains.js';
import { transfers } from './programs/transfers.js';
import { utilities } from './programs/utilities.js';
import { versionControl } from './programs/version-control.js';
import { watchers } from './programs/watchers.js';
import type { Scenario } from './scenario.js';

export const scenarios: Scenario[] = [
  ...[chores, transfers, terminalSessions, servers, daemons],
  ...[versionControl, testRunners, watchers, packageManagers, languageServers, builds, ciRunners],
  ...[browsers, toolchains, utilities, people, loops, realAgents],
].flat();
