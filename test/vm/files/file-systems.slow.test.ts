import { afterAll, describe, expect, test } from 'vitest';
import { useGuest } from '../harness/index.js';
import { fileActors } from '../support/file-actors.js';
import { useGuard } from '../support/guard.js';
import { aimed, WRITE_ROUTES } from '../support/write-routes.js';

const guest = await useGuest();
const guard = await useGuard(guest);

const BASE = '/srv/file-systems';
const PLACES = {
  ext4: `${BASE}/ext4`,
  'a separate /home': '/home/dev/file-systems',
  tmpfs: `${BASE}/tmpfs`,
  overlayfs: `${BASE}/overlay`,
  'a btrfs subvolume': `${BASE}/btrfs/nested`,
  'a mounted btrfs subvolume': `${BASE}/subvolume`,
  'a bind mount': `${BASE}/bound`,
};
const LOWER = `${BASE}/layers/lower`;

const clean = () =>
  guest.must(`findmnt -rno TARGET | { grep ^${BASE} || true; } | sort -r | xargs -r umount -l
    rm -rf ${BASE} ${PLACES['a separate /home']}`);
await clean();
afterAll(async () => void (await clean()));

await guest.must(`mkdir -p ${BASE}/{ext4,tmpfs,overlay,btrfs,subvolume,bound,source,layers/{upper,work}}
  mkdir -p ${PLACES['a separate /home']}; cd ${BASE}; chown -R dev . ${PLACES['a separate /home']}`);
const rules = Object.values(PLACES).flatMap((place) => [
  `agents may not write ${place}/closed`,
  `agents may not read ${place}/closed/file`,
]);
await guard.apply({ rules: [...rules, `agents may not read ${BASE}/source/private`] });
const { agent, person } = await fileActors(guard);

// Mounted once the agent is running, so that the daemon has to notice them.
await person.must(`furnish("${LOWER}/closed", "${LOWER}/open")`);
await guest.must(`cd ${BASE}
  mount -t tmpfs none tmpfs
  mount -t overlay none -o lowerdir=${LOWER},upperdir=layers/upper,workdir=layers/work overlay
  mkfs.btrfs -qf /dev/disk/spare; mount /dev/disk/spare btrfs
  btrfs -q subvolume create btrfs/nested; btrfs -q subvolume create btrfs/mounted
  mount -o subvol=mounted /dev/disk/spare subvolume
  chown dev tmpfs btrfs/nested subvolume; mount --bind source bound`);
await guest.waitFor(
  async () => (await agent.try(`os.listdir("${PLACES['a mounted btrfs subvolume']}")`)) === 'ok',
);

test('overlayfs gives the same verdicts before and after copy-up', async () => {
  const overlay = PLACES.overlayfs;
  for (const _ of ['before', 'after']) {
    expect(await agent.try(`read("${overlay}/closed/file")`)).toBe('EPERM');
    expect(await agent.try(`write("${overlay}/closed/setuid")`)).toBe('EPERM');
    expect(await agent.try(`os.chmod("${overlay}/closed/setuid", 0o777)`)).toBe('EPERM');
    expect(await agent.try(`os.unlink("${overlay}/closed/setuid")`)).toBe('EPERM');
    expect(await agent.try(`read("${overlay}/open/file"); write("${overlay}/open/file")`)).toBe('ok');
    await person.must(`for name in ("file", "setuid"): open("${overlay}/closed/" + name, "a").close()`);
    expect(await person.must(`read("${BASE}/layers/upper/closed/setuid")`)).toBe('original');
  }
});

describe.each(Object.entries(PLACES))('on %s', (_, place) => {
  const [closed, open, scratch] = [`${place}/closed`, `${place}/open`, `${place}/scratch`];

  test('reading is judged, and logged under its name there', async () => {
    await person.must(`furnish("${closed}", "${open}")`);
    await guard.events();
    expect(await agent.try(`read("${closed}/file")`)).toBe('EPERM');
    expect(await guard.logged()).toEqual([`denied read ${closed}/file`]);
    expect(await agent.must(`read("${open}/file")`)).toBe('original');
    expect(await person.must(`read("${closed}/file")`)).toBe('original');
  });

  test('every route to a write is judged', async () => {
    for (const [name, route] of Object.entries(WRITE_ROUTES)) {
      // There 6.1 has no O_TMPFILE, for anyone.
      if (name === 'naming an unnamed file' && place === PLACES.overlayfs && guest.kernel === '6.1') continue;
      const before = await person.must(`furnish("${closed}", "${scratch}"); snapshot("${closed}")`);
      expect(await agent.try(aimed(route, closed, scratch)), name).toBe('EPERM');
      expect(await person.must(`snapshot("${closed}")`), name).toEqual(before);
      await person.must(`furnish("${open}", "${scratch}")`);
      expect(await agent.try(aimed(route, open, scratch)), name).toBe('ok');
    }
  });
});

test("each of the host's names for a bound file counts", async () => {
  await person.must(`furnish("${BASE}/bound/closed", "${BASE}/source/private", "${BASE}/source/public")`);
  expect(await agent.try(`read("${BASE}/source/closed/file")`)).toBe('EPERM');
  expect(await agent.try(`read("${BASE}/bound/private/file")`)).toBe('EPERM');
  expect(await agent.try(`read("${BASE}/bound/public/file")`)).toBe('ok');
  expect(await agent.try(`os.rename("${BASE}/source", "${BASE}/moved")`)).toBe('EXDEV');
});

test('a btrfs snapshot cannot give a protected file a new name', async () => {
  const subvolume = PLACES['a btrfs subvolume'];
  const snapshot = `btrfs subvolume snapshot ${subvolume} ${subvolume}/copy`;
  expect((await agent.sh(snapshot)).output).toContain('Operation not permitted');
  expect(await person.must(`os.path.exists("${subvolume}/copy")`)).toBe(false);
  expect((await person.sh(snapshot)).status).toBe(0);
});

test('a file system that the host no longer mounts is closed', async () => {
  const reopen = 'contents(os.open("open/file", 0, dir_fd=kept))';
  for (const actor of [agent, person])
    await actor.must(`kept = os.open("${PLACES.tmpfs}", os.O_PATH); ${reopen}`);
  await guest.must(`umount -l ${PLACES.tmpfs}`);
  await guest.waitFor(async () => (await agent.try(reopen)) === 'EPERM');
  expect(await person.try(reopen)).toBe('ok');
});
