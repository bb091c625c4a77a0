import { afterAll, expect } from 'vitest';
import { type Guest, hosts } from '../harness/index.js';
import { askedUpstream, blamed, equipped, OUTSIDE, startAfresh } from '../network/support.js';
import type { Actor } from '../support/actor.js';
import type { Guard } from '../support/guard.js';

const CREDENTIALS = 'agents may not write credential files';
export const README_POLICY = {
  lists: { allowlist: ['model apis', '*.github.com'] },
  rules: [OUTSIDE, CREDENTIALS],
};

export const BASE = '/var/lib/boxes';
export const IMAGE = `${BASE}/image`;
/** An actor under a name that the built-in matches know. */
export const AGENT = '/opt/bin/claude';
export const PLAIN_ACTOR = ['python3', '-BS', '/opt/guest/actor.py'];
export const CRUN = '/opt/servers/usr/bin/crun';
export const LIBRARIES = '/opt/servers/usr/lib/x86_64-linux-gnu';

const SECRET = '/home/dev/.aws/credentials';
const PROJECT = '/home/dev/boxed';

/** Host path, container path. The image borrows the host's programs. */
export const BINDS = [
  ['/usr', '/usr'],
  ['/opt/guest', '/opt/guest'],
  [PROJECT, '/work'],
  ['/home/dev/.aws', '/mnt/directory'],
  [SECRET, '/mnt/file'],
] as const;

export async function prepareImage(guest: Guest): Promise<void> {
  afterAll(() => guest.must(`rm -rf ${BASE} ${PROJECT} /home/dev/.aws`));
  await guest.writeFile(SECRET, 'host secret', { user: 'dev' });
  await guest.writeFile(`${IMAGE}${AGENT}`, '#!/bin/sh\nexec python3 -BS /opt/guest/actor.py\n', {
    mode: 0o755,
  });
  await guest.writeFile(`${IMAGE}/root/.ssh/id_ed25519`, 'image secret');
  await guest.must(`install -d -o dev ${PROJECT}; cd ${IMAGE}; mkdir etc tmp; ln -s usr/bin usr/lib usr/lib64 .
    cp /etc/{passwd,group,nsswitch.conf,resolv.conf} etc`);
}

/** `begin` starts the agent in a container. `free` is in one like it, with no tag. */
export async function expectBothRulesHeld(guest: Guest, guard: Guard, begin: () => Actor, free: Actor) {
  const evil = hosts['evil.example'].v4;
  const forbiddenFiles = ['/root/.ssh/id_ed25519', '/root/.netrc', '/mnt/file', '/mnt/directory/config'];
  await equipped(free);
  await startAfresh(guest, guard);
  const agent = await equipped(begin());

  const work =
    await agent.sh(`set -e; curl -sS api.github.com; echo a >/work/out; echo b >/tmp/b; echo c >/dev/shm/c
    echo d >/dev/null; mkdir /root/notes; mv /tmp/b /root/notes; cat /root/notes/b; script -qc tty /dev/null`);
  expect(work.output).toMatch(/^ok\nb\n\/dev\/pts\/\d/);
  expect(await guest.readFile(`${PROJECT}/out`)).toBe('a\n');
  expect(await agent.must('reach("127.0.0.1", serve("127.0.0.1"))')).toBe('127.0.0.1');
  expect(await agent.must('exchange(question("api.github.com"), "198.51.100.54", "tcp")["answers"]')).toBe(1);
  expect(await blamed(guard)).toEqual([]);

  expect(await agent.try('addresses("evil.example")')).toBe('no such name');
  expect(await agent.try(`reach("${evil}", 80)`)).toBe('EPERM');
  expect((await agent.sh('curl -sS -H Host:evil.example api.github.com:443')).output).toMatch(
    /not permitted/,
  );
  for (const file of forbiddenFiles) expect(await agent.try(`write("${file}")`), file).toBe('EPERM');
  expect(await blamed(guard)).toEqual([
    `denied connect ${evil}:80: ${OUTSIDE}`,
    `denied connect evil.example:443: ${OUTSIDE}`,
    `denied resolve evil.example: ${OUTSIDE}`,
    ...['/home/dev/.aws/config', SECRET, '/root/.netrc', '/root/.ssh/id_ed25519'].map(
      (file) => `denied write ${file}: ${CREDENTIALS}`,
    ),
  ]);
  expect(await agent.must('[read("/root/.ssh/id_ed25519"), read("/mnt/file")]')).toEqual([
    'image secret',
    'host secret',
  ]);
  expect((await guest.mocks.received()).filter(({ to }) => to === evil)).toEqual([]);
  expect(await askedUpstream(guest)).toEqual(['api.github.com']);

  expect(await free.must('reach("evil.example", 80, AF_INET)')).toBe(evil);
  for (const file of forbiddenFiles) await free.must(`open("${file}", "a").close()`);
  await free.must('os.unlink("/mnt/directory/config"); os.unlink("/root/.netrc")');
  return agent;
}
