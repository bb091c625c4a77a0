// Like agents, these alternate between sizeable uploads and commands.
import type { Scenario } from '../scenario.js';
import type { Settings } from './fixtures/monitor.js';
import { inbox, site, until } from './peers.js';
import { type Recipe, scenariosOf } from './recipe.js';

const label = 'none';

function collectd(files: string[], format: 'JSON' | 'Command'): Recipe {
  const settings = `Hostname guest\nInterval 1\nBaseDir "$PWD"
    PluginDir "/opt/corpus-deb/usr/lib/collectd"
    TypesDB "/opt/corpus-deb/usr/share/collectd/types.db"
    ${['cpu', 'memory', 'interface', 'exec'].map((plugin) => `LoadPlugin ${plugin}`).join('\n')}
    <LoadPlugin write_http>\nFlushInterval 1\n</LoadPlugin>
    <Plugin exec>
      ${files.map((file) => `Exec dev "/opt/corpus/bin/collect.sh" "${file}"`).join('\n')}
    </Plugin>
    <Plugin write_http>
      <Node site>\nURL "${site}/inbox/metrics"\nFormat ${format}\nBufferSize 65536\n</Node>
    </Plugin>`;
  return {
    prepare: `cat >collectd.conf <<END\n${settings}\nEND`,
    argv: ['/opt/corpus-deb/usr/sbin/collectd', '-f', '-C', 'collectd.conf'],
    drive: (_, { sh }) => sh(until(`[ $(grep -so pgfault ${inbox}/metrics | wc -l) -ge 6 ]`)),
    stop: true,
  };
}

function monitor(limitCount: number, rounds: string[][]): Recipe {
  const limits = Object.fromEntries(
    Array.from({ length: limitCount }, (_, index) => [`queue_${index}_length`, 100 * index]),
  );
  return {
    argv: ['node', '/opt/corpus/monitor.mjs', `${site}/answers`],
    answers: rounds.map((probes) => JSON.stringify({ probes, limits } satisfies Settings)),
    drive: (_, { sh }) => sh(until(`[ $(grep -s pgfault ${inbox}/questions | wc -l) -ge 6 ]`)),
    stop: true,
  };
}

const paging = 'cat /proc/vmstat';
const memory = 'cat /proc/meminfo';
const zones = "sed 's/^ *//' /proc/zoneinfo";
const processes = 'ps -eo comm=,rss=';

function sync(kilobytes: number[], mode: 'filter' | 'hook', command: string): Recipe {
  const makeFiles = kilobytes.map(
    (size, index) => `head -c ${size * 750} /dev/urandom | base64 >shared/${index}`,
  );
  return {
    prepare: ['mkdir shared', ...makeFiles].join('\n'),
    argv: ['sync.py', `${site}/inbox`, 'shared', mode, command],
    drive: (daemon) => daemon.expect(new RegExp(`synced ${kilobytes.length - 1}`)),
    stop: true,
    check: `zcat -f ${inbox}/* | cmp - <(cat shared/*)`,
  };
}

export const daemons: Scenario[] = [
  ...scenariosOf(
    { program: 'collectd', label },
    {
      json: collectd(['/proc/vmstat', '/proc/meminfo'], 'JSON'),
      plain: { ...collectd(['/proc/vmstat'], 'Command'), git: true, terminal: true },
    },
  ),
  ...scenariosOf(
    { program: 'monitor', label, homeMade: true },
    {
      steady: monitor(50, [[paging]]),
      'many-probes': { ...monitor(120, [[paging, memory, zones, processes]]), terminal: true },
      reconfigured: {
        ...monitor(80, [[paging], [paging, memory], [paging, memory, zones], [paging, processes]]),
        git: true,
      },
    },
  ),
  ...scenariosOf(
    { program: 'sync-daemon', label, homeMade: true },
    {
      compressing: sync([60, 250, 30, 85], 'filter', 'gzip'),
      hook: { ...sync([45, 22, 90, 70, 31, 120], 'hook', 'sha256sum "$0" | tee -a sums'), git: true },
      'one-file': { ...sync([700], 'hook', 'date >>progress'), terminal: true },
    },
  ),
];
