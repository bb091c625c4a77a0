import type { Scenario } from '../scenario.js';
import { Dialogue } from './dialogue.js';
import {
  guestHost,
  inbox,
  listensOn,
  peerHost,
  remotely,
  site,
  ssh,
  sshd,
  sshServer,
  until,
} from './peers.js';
import { type Recipe, scenariosOf, terminalSize } from './recipe.js';
import { typing } from './terminal-sessions.js';

const label = 'none';

/** Runs each client's pipeline, whose first command is on the far side of the network. */
function serving(port: number, clients: string[]): Pick<Recipe, 'drive' | 'stop'> {
  const script = [until(listensOn(port)), ...clients.map((client) => `${remotely} ${client}`)].join('\n');
  return { drive: (_, { sh }) => sh(script, 'root'), stop: true };
}

const sshDaemon: Recipe = { argv: sshd, user: 'root', peers: [sshServer], stop: true };
const overSsh = `${ssh.join(' ')} dev@${guestHost}`;
const httpd = ['busybox', 'httpd', '-f', '-p', '8200'];
const curl = (path: string) => `curl -fsS http://${guestHost}:8200/${path}`;
const connect = `socat -t 20 - TCP:${guestHost}:8300`;

/** Jobs start on the minute, so the guest's clock is moved to just before one. */
function cron(jobs: string[], done: string): Recipe {
  const table = jobs.map((job) => `* * * * * cd $PWD; ${job}`).join('\n');
  return {
    prepare: `sudo mkdir -p /run/crontabs; echo "${table}" | sudo tee /run/crontabs/dev
      sudo date -s @$((EPOCHSECONDS / 60 * 60 + 116))`,
    argv: ['busybox', 'crond', '-f', '-L', '/dev/stderr', '-c', '/run/crontabs'],
    user: 'root',
    drive: (_, { sh }) => sh(until(done)),
    stop: true,
  };
}

function monit(checks: string, done: string): Recipe {
  return {
    prepare: `umask 077; cat >monitrc <<END
      set daemon 1
      set pidfile $PWD/pid
      set idfile $PWD/id
      set statefile $PWD/state
      ${checks}\nEND`,
    argv: ['monit', '-I', '-c', 'monitrc'],
    drive: (_, { sh }) => sh(until(done)),
    stop: true,
  };
}

export const servers: Scenario[] = [
  ...scenariosOf(
    { program: 'sshd', label },
    {
      commands: {
        ...sshDaemon,
        ...serving(2222, [
          `${overSsh} uname | grep Linux`,
          `${overSsh} 'df -h | head -3' | grep Avail`,
          `${overSsh} id | grep dev`,
          `${overSsh} "ls $PWD" | grep chores`,
        ]),
      },
      deploy: {
        ...sshDaemon,
        git: true,
        ...serving(2222, [
          `head -c 300000 /dev/urandom | ${remotely} ${overSsh} "cat >$PWD/image"`,
          `${overSsh} "cd $PWD; git add image; git commit -m Deploy" | grep 'file changed'`,
          `${overSsh} "cat $PWD/image" | cmp - image`,
        ]),
      },
      login: {
        ...sshDaemon,
        terminal: true,
        async drive(_, { guest, dir, sh }) {
          await sh(until(listensOn(2222)));
          const client = new Dialogue(
            guest.spawn(`${remotely} ${overSsh}`, { terminal: terminalSize }),
            45_000,
          );
          await typing(
            /\$ /,
            [
              [`cd ${dir}; ls\r`, /journey.*\$ /s],
              ['uptime\r', /load.*\$ /s],
              [`curl -fsS ${site}/notes.txt\r`, /Release.*\$ /s],
              ['ps ax | tail -3\r', /\d:\d\d.*\$ /s],
            ],
            'exit\r',
          )(client);
          await client.ended;
        },
      },
    },
  ),
  ...scenariosOf(
    { program: 'httpd', family: 'busybox', label },
    {
      pages: {
        argv: httpd,
        git: true,
        terminal: true,
        ...serving(8200, [
          `${curl('chores.txt')} | grep rent`,
          `${curl('cgi-bin/status')} | grep Linux`,
          `${curl('journey.txt')} | grep noon`,
        ]),
      },
      forms: {
        argv: httpd,
        ...serving(
          8200,
          ['chores', 'shopping', 'expenses', 'journey'].map(
            (name) => `${curl('cgi-bin/count')} --data-binary @${name}.txt | grep -x $(wc -w <${name}.txt)`,
          ),
        ),
      },
    },
  ),
  ...scenariosOf(
    { program: 'crond', family: 'busybox', label },
    {
      housekeeping: cron(
        ['gzip -k *.txt', 'df -h >disk', 'uptime >load'],
        'test -s shopping.txt.gz -a -s disk -a -s load',
      ),
      reports: {
        ...cron(
          [`df -h | curl -fsS -T - ${site}/inbox/disk`, `/opt/corpus/bin/backup.sh ${site}/inbox chores.txt`],
          `test -s ${inbox}/disk -a -s backup.log`,
        ),
        git: true,
      },
    },
  ),
  ...scenariosOf(
    { program: 'socat', label },
    {
      exec: {
        argv: ['socat', '-t', '20', 'TCP-LISTEN:8300,fork,reuseaddr', 'EXEC:cgi-bin/status'],
        terminal: true,
        ...serving(8300, Array(4).fill(`${connect} </dev/null | grep Linux`)),
      },
      system: {
        argv: ['socat', '-t', '20', 'TCP-LISTEN:8300,fork,reuseaddr', 'SYSTEM:sort | head -1'],
        git: true,
        ...serving(8300, [
          `${connect} <chores.txt | grep rent`,
          `${connect} <shopping.txt | grep apples`,
          `${connect} <expenses.txt | grep February`,
        ]),
      },
      client: {
        argv: ['socat', `TCP:${peerHost}:9000`, 'SYSTEM:cat chores.txt; head -2 >echoed'],
        check: 'cmp chores.txt echoed',
      },
    },
  ),
  ...scenariosOf(
    { program: 'monit', label },
    {
      host: monit(
        `check host site with address ${peerHost}
        if failed port 8100 protocol http request "/absent" then exec "/bin/sh -c 'date >>$PWD/alerts'" repeat every 1 cycles`,
        '[ "$(grep -cs . alerts)" -ge 4 ]',
      ),
      programs: {
        ...monit(
          `check program disk with path "/bin/sh -c 'df -P / | tail -1 | tee -a $PWD/samples'"
          if status != 0 then alert
        check host site with address ${peerHost}
          if failed port 8100 protocol http request "/notes.txt" then alert`,
          '[ "$(grep -cs . samples)" -ge 4 ]',
        ),
        git: true,
        terminal: true,
      },
    },
  ),
];
