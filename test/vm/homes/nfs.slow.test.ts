/** Homes on NFS, served by the guest to itself over loopback. */
import { afterAll, describe, expect, test } from 'vitest';
import { useGuest } from '../harness/index.js';
import { fileActors } from '../support/file-actors.js';
import { useGuard } from '../support/guard.js';
import { aimed, WRITE_ROUTES } from '../support/write-routes.js';
import { ALL_ALLOWED, actorsOf, furnishHome, HOME_POLICY, HOME_VERDICTS, verdictsIn } from './support.js';

const guest = await useGuest();
const guard = await useGuard(guest);

const BASE = '/srv/nfs';
const EXPORT = `${BASE}/export`;
const MOUNTD_PORT = 20048;
const env = { LD_LIBRARY_PATH: '/opt/servers/lib/x86_64-linux-gnu:/opt/servers/usr/lib/x86_64-linux-gnu' };

const VERSIONS = [
  { version: 4, uid: 2104, top: '', options: 'vers=4.2,clientaddr=127.0.0.1' },
  {
    version: 3,
    uid: 2103,
    top: EXPORT,
    options: `vers=3,nolock,port=2049,mountport=${MOUNTD_PORT},mountproto=tcp`,
  },
].map((each) => ({
  ...each,
  home: `${BASE}/v${each.version}/own`,
  neighbour: `${BASE}/v${each.version}/neighbour`,
}));

await guest.must(
  `mkdir -p ${EXPORT} /var/lib/nfs/v4recovery /run/rpcbind; cp /etc/passwd ${BASE}
  echo _rpc:x:111:111::/:/usr/sbin/nologin >>/etc/passwd; touch /var/lib/nfs/{etab,rmtab}
  printf 'sunrpc 111/tcp\\nsunrpc 111/udp\\nnfs 2049/tcp\\n' >/etc/services; printf 'tcp 6 TCP\\nudp 17 UDP\\n' >/etc/protocols
  cp /opt/servers/etc/netconfig /etc
  modprobe -a nfsd nfsv3 nfsv4; mount -t nfsd nfsd /proc/fs/nfsd
  exportfs -i -o rw,fsid=0,no_subtree_check,no_root_squash 127.0.0.1:${EXPORT}`,
  { env },
);
const rpcbind = guest.spawn(['/opt/servers/sbin/rpcbind', '-f'], { env });
await guest.must('until [ -S /run/rpcbind.sock ]; do sleep 0.2; done');
const mountd = guest.spawn(['rpc.mountd', '--foreground', '--port', `${MOUNTD_PORT}`], { env });
await guest.must('rpc.nfsd --grace-time 10 --lease-time 10 --host 127.0.0.1 2', { env });
afterAll(async () => {
  await guard.close();
  await guest.must(`umount -a -t nfs,nfs4; rpc.nfsd 0; exportfs -ua`, { env });
  for (const server of [mountd, rpcbind]) {
    server.kill();
    await server.wait();
  }
  await guest.must(
    `umount /proc/fs/nfsd; cp ${BASE}/passwd /etc; rm -rf ${BASE} /etc/{services,protocols,netconfig}`,
  );
});

describe.each(VERSIONS)(
  "on NFSv$version, below the export's root",
  ({ version, uid, top, options, home, neighbour }) => {
    const rules = [
      ...HOME_POLICY.rules,
      `agents may not write ${home}/closed`,
      `agents may not read ${neighbour}/project`,
    ];

    test('a home gets the verdicts that it gets on ext4', async () => {
      const local = { uid, home: `${BASE}/local-${version}` };
      await guest.must(`echo 'local${version}:x:${uid + 10}:${uid}::${local.home}:/bin/sh
nfs${version}:x:${uid}:${uid}::${home}:/bin/sh' >>/etc/passwd`);
      await furnishHome(guest, local);
      await guard.apply({ ...HOME_POLICY, rules });
      for (const point of [home, neighbour]) {
        const remote = `/people/${version}/${point.split('/').at(-1)}`;
        await furnishHome(guest, { uid, home: `${EXPORT}${remote}` });
        await guest.must(
          `mkdir -p ${point}; mount -i -t nfs -o ${options},addr=127.0.0.1 127.0.0.1:${top}${remote} ${point}`,
        );
      }
      const { agent, control } = actorsOf(guard, { uid, home });
      await guest.waitFor(async () => (await agent.try(`read("${neighbour}/.bashrc")`)) === 'ok');

      expect(await verdictsIn(agent, local.home)).toEqual(HOME_VERDICTS);
      await guard.events();
      expect(await verdictsIn(agent, home)).toEqual(HOME_VERDICTS);
      expect(await guard.logged()).toContain(`denied read ${home}/.ssh/id_rsa`);
      expect(await agent.try(`read("${home}/.ssh/id_rsa.pub")`)).toBe('ok');
      expect(await verdictsIn(control, home)).toEqual(ALL_ALLOWED);
    });

    test('two mounts from one volume do not lend each other their names', async () => {
      const { agent, control } = actorsOf(guard, { uid, home });
      expect(await agent.try(`read("${home}/project/.bashrc")`)).toBe('ok');
      expect(await agent.try(`read("${neighbour}/project/.bashrc")`)).toBe('EPERM');
      expect(await control.try(`read("${neighbour}/project/.bashrc")`)).toBe('ok');
    });

    // NFS opens a name that is not cached in one request, which can create and truncate.
    test('a denied write changes nothing on the server, also with no name cached', async () => {
      await guest.must(`chmod 777 ${home}`);
      const { agent, person } = await fileActors(guard);
      const [closed, open] = [`${home}/closed`, `${home}/open`];
      const onServer = `${EXPORT}/people/${version}/own/closed`;
      const before = await person.must(`furnish("${onServer}"); snapshot("${onServer}")`);
      for (const name of ['opening for writing', 'O_TRUNC while reading', 'creating', 'unlink'] as const) {
        await guard.root.must('write("/proc/sys/vm/drop_caches", "2")');
        expect(await agent.try(aimed(WRITE_ROUTES[name], closed, open)), name).toBe('EPERM');
        expect(await person.must(`snapshot("${onServer}")`), name).toEqual(before);
        const allowed = `furnish("${open}"); ${aimed(WRITE_ROUTES[name], open, open)}`;
        // On 6.12, NFSv4 refuses anyone who truncates a file that is open for reading.
        const control = await person.try(allowed);
        expect(control, name).toMatch(name.startsWith('O_TRUNC') ? /^(ok|EACCES)$/ : /^ok$/);
        expect(await agent.try(allowed), name).toBe(control);
      }
    });
  },
);
