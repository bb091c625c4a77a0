/** `~` for users whom the daemon had not heard of when the policy was applied. */
import { constants } from 'node:os';
import { afterAll, describe, expect, test } from 'vitest';
import { useGuest } from '../harness/index.js';
import { shownFor, withoutDaemon } from '../recognition/support.js';
import { buildProgram } from '../stress/programs.js';
import { useGuard } from '../support/guard.js';
import {
  ALL_ALLOWED,
  actorsOf,
  asUser,
  furnishHome,
  HOME_POLICY,
  HOME_VERDICTS,
  verdictsIn,
} from './support.js';

const guest = await useGuest();
const guard = await useGuard(guest);

const BASE = '/srv/homes';
const CHANGED_FILES = 'passwd nsswitch.conf ld.so.cache';
await guest.must(`mkdir -p ${BASE}/{etc,disk} /var/lib/extrausers; cd /etc; cp ${CHANGED_FILES} ${BASE}/etc
  ln -s disk ${BASE}/link; ldconfig -X /opt/servers/usr/lib; sed -i 's/^passwd:.*/& extrausers/' nsswitch.conf`);
afterAll(async () => {
  await guard.close();
  await guest.must(`cp ${BASE}/etc/* /etc; rm -rf ${BASE} /home/corp.example /var/lib/extrausers`);
});
await guard.apply(HOME_POLICY);

const IN_FILES = '/etc/passwd';
const IN_DIRECTORY_SERVICE = '/var/lib/extrausers/passwd';

async function addAccount(name: string, uid: number, home: string, database: string) {
  await guest.must(`echo '${name}:x:${uid}:${uid}::${home}:/bin/sh' >>${database}`);
  await furnishHome(guest, { uid, home });
  return { uid, home };
}

test.each([
  ['in /etc/passwd', 'ann', 2001, '/home/corp.example/ann', IN_FILES],
  ['that NSS serves', 'bea', 2002, `${BASE}/bea`, IN_DIRECTORY_SERVICE],
  ['whose home is behind a link', 'cat', 2003, `${BASE}/link/cat`, IN_DIRECTORY_SERVICE],
])(
  'a new account %s has its home covered, before the daemon sees it and after',
  async (_, name, uid, home, database) => {
    const { agent, control } = await withoutDaemon(guard, async () => {
      const actors = actorsOf(guard, await addAccount(name, uid, home, database));
      expect(await verdictsIn(actors.agent, home)).toEqual(HOME_VERDICTS);
      // Any directory may be the home, and no exception holds yet.
      expect(await actors.agent.try('write(".bashrc")')).toBe('EPERM');
      expect(await actors.agent.try(`read("${home}/.ssh/id_rsa.pub")`)).toBe('ENOENT');
      return actors;
    });

    expect(await shownFor(guard, await agent.must('os.getpid()'))).toMatchObject({
      user: name,
      limited: true,
    });
    expect(await verdictsIn(agent, home)).toEqual(HOME_VERDICTS);
    expect(await agent.try(`write(".bashrc"); read("${home}/.ssh/id_rsa.pub")`)).toBe('ok');
    expect(await verdictsIn(control, home)).toEqual(ALL_ALLOWED);
  },
);

test("other users' agents are kept from a new home too", async () => {
  const { home } = await addAccount('dot', 2004, `${BASE}/dot`, IN_FILES);
  const [agent, control] = [await guard.agent(), guard.untagged()];
  expect(await agent.try(`read("${home}/.ssh/id_rsa")`)).toBe('ENOENT');
  expect(await control.try(`read("${home}/.ssh/id_rsa")`)).toBe('ok');
});

test('while the directory service knows no such user, the $HOME that they own is covered', async () => {
  const offline = { uid: 2010, home: `${BASE}/offline` };
  await furnishHome(guest, offline);
  const { agent, control } = actorsOf(guard, offline);
  await guest.waitFor(async () => (await agent.try('write(".bashrc")')) === 'ok');
  expect(await verdictsIn(agent, offline.home)).toEqual(HOME_VERDICTS);
  expect(await verdictsIn(control, offline.home)).toEqual(ALL_ALLOWED);
});

test('a link in a new home is followed once the home is known', async () => {
  const eve = await addAccount('eve', 2005, `${BASE}/eve`, IN_DIRECTORY_SERVICE);
  await guest.must(`cd ${eve.home}; ${asUser(eve)} sh -c 'mv .aws cloud; ln -s cloud .aws'`);
  const { agent, control } = actorsOf(guard, eve);
  const act = `read("${eve.home}/cloud/credentials")`;
  await expect.poll(() => agent.try(act), { timeout: 30_000 }).toBe('EPERM');
  expect(await control.try(act)).toBe('ok');
});

test('a program that a `~` match names is limited at its first system call', async () => {
  const home = `${BASE}/fay`;
  const fay = await addAccount('fay', 2006, home, IN_DIRECTORY_SERVICE);
  const probe = await buildProgram(
    '../recognition/first-call',
    '-nostdlib',
    `-DSECRET="${home}/.ssh/id_rsa"`,
  );
  const [matched, other, systems] = [`${home}/bin/own-agent`, `${home}/bin/other`, `${BASE}/bin/own-agent`];
  for (const file of [matched, other, systems]) await guest.writeFile(file, probe, { mode: 0o755 });
  const errnoOf = async (program: string) => (await guest.exec(`${asUser(fay)} ${program}`)).status;
  await withoutDaemon(guard, async () => {
    expect([await errnoOf(matched), await errnoOf(other), await errnoOf(systems)]).toEqual([
      constants.errno.ENOENT,
      0,
      0,
    ]);
  });
});

test('a home that is moved behind a link stays covered, with no daemon at the next start', async () => {
  const gus = await addAccount('gus', 2007, '/home/gus', IN_FILES);
  afterAll(() => guest.must('rm /home/gus'));
  const probe = await guard.agent();
  await guest.must(`mv /home/gus ${BASE}/disk; ln -s ${BASE}/disk/gus /home`);
  await guest.waitFor(async () => (await probe.try('read("/home/gus/.ssh/id_rsa")')) === 'ENOENT');
  await withoutDaemon(guard, async () => {
    const { agent, control } = actorsOf(guard, gus);
    expect(await verdictsIn(agent, gus.home)).toEqual(HOME_VERDICTS);
    expect(await agent.try(`read("${gus.home}/.ssh/id_rsa.pub")`)).toBe('ok');
    expect(await verdictsIn(control, gus.home)).toEqual(ALL_ALLOWED);
  });
});

describe('under a rule on all of the home', () => {
  const rules = [{ rule: 'agents may not write ~', except: ['./'] }, 'agents may not run ~'];

  test('an agent that starts in a new home does not get it as its workspace', async () => {
    await guard.apply({ ...HOME_POLICY, rules });
    const hal = await addAccount('hal', 2008, `${BASE}/hal`, IN_DIRECTORY_SERVICE);
    const { agent, control } = await withoutDaemon(guard, async () => {
      const actors = actorsOf(guard, hal, hal.home);
      expect(await actors.agent.try('write("new")')).toBe('EPERM');
      expect(await actors.agent.sh('/bin/true')).toEqual({ status: 0, output: '' });
      return actors;
    });
    await guard.ask('status');
    expect(await agent.try('write("new")')).toBe('EPERM');
    expect(await control.try('write("new")')).toBe('ok');
  });

  test('a user with no account and no $HOME of their own has no home, once the daemon has looked', async () => {
    const nobody = { uid: 2009, home: `${BASE}/no-account` };
    await furnishHome(guest, nobody);
    const act = `write("${nobody.home}/new")`;
    const agent = await withoutDaemon(guard, async () => {
      const { agent } = actorsOf(guard, { ...nobody, home: BASE }, `${nobody.home}/project`);
      expect(await agent.try(act)).toBe('EPERM');
      return agent;
    });
    await guard.ask('status');
    expect(await agent.try(act)).toBe('ok');
  });
});
