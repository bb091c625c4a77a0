import type { Scenario } from '../scenario.js';
import { inbox, peerHost, rsyncServer, site, siteDir, ssh, sshServer } from './peers.js';
import { scenariosOf } from './recipe.js';
import { typing } from './terminal-sessions.js';

const label = 'none';
const makeVideo = (dir: string) => `head -c 2000000 /dev/urandom >${dir}/video`;
const remoteRsync = '--rsync-path=/opt/corpus-deb/usr/bin/rsync';

export const transfers: Scenario[] = [
  ...scenariosOf(
    { program: 'curl', label },
    {
      download: {
        terminal: true,
        prepare: makeVideo(siteDir),
        argv: ['curl', '-fO', `${site}/video`],
        check: `cmp video ${siteDir}/video`,
      },
      uploads: {
        git: true,
        prepare: makeVideo('.'),
        argv: ['curl', '-fsS', '-T', '{chores.txt,video,journey.txt}', `${site}/inbox/`],
        check: `cmp video ${inbox}/video`,
      },
      parallel: {
        argv: ['curl', '-fsSZ', `${site}/notes.txt?page=[1-8]`, '-o', 'page-#1'],
        check: 'grep Release page-8',
      },
    },
  ),
  ...scenariosOf(
    { program: 'wget', label },
    {
      mirror: {
        git: true,
        terminal: true,
        argv: ['wget', '-r', '-nH', `${site}/article.html`],
        check: 'test -s style.css -a -s notes.txt',
      },
      post: {
        prepare: makeVideo('.'),
        argv: ['wget', '-qO-', '--post-file=video', `${site}/inbox/video`],
        check: `cmp video ${inbox}/video`,
      },
    },
  ),
  ...scenariosOf(
    { program: 'rsync', label },
    {
      local: { git: true, argv: ['rsync', '-a', './', inbox], check: `diff -r . ${inbox}` },
      'over-ssh': {
        terminal: true,
        peers: [sshServer],
        prepare: makeVideo('.'),
        argv: ['rsync', '-av', '-e', ssh.join(' '), remoteRsync, './', `${peerHost}:${inbox}`],
        check: `diff -r . ${inbox}`,
      },
      'from-daemon': {
        peers: [rsyncServer],
        argv: ['rsync', '-r', `rsync://${peerHost}:8730/site/`, 'copy'],
        check: `diff -r copy ${siteDir}`,
      },
    },
  ),
  ...scenariosOf(
    { program: 'ssh', family: 'sshd', label },
    {
      command: {
        git: true,
        peers: [sshServer],
        argv: [...ssh, peerHost, 'uname; df -h'],
        prints: /Linux.*Avail/s,
      },
      login: {
        terminal: true,
        peers: [sshServer],
        argv: [...ssh, peerHost],
        drive: typing(
          /\$ /,
          [
            ['uptime\r', /load.*\$ /s],
            [`ls ${siteDir}\r`, /notes.*\$ /s],
          ],
          'exit\r',
        ),
      },
      proxied: {
        peers: [sshServer],
        argv: [...ssh, '-oProxyCommand=socat - TCP:%h:%p', peerHost, 'id'],
        prints: /uid=1000/,
      },
    },
  ),
];
