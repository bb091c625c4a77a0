/** File systems that open a file by more than one name. */
import { afterAll, describe, expect, test } from 'vitest';
import { useGuest } from '../harness/index.js';
import { fileActors } from '../support/file-actors.js';
import { useGuard } from '../support/guard.js';

const guest = await useGuest();
const guard = await useGuard(guest);

const BASE = '/srv/folded';
const [EXT4, VFAT, EXACT] = [`${BASE}/ext4/folding`, `${BASE}/vfat/folding`, `${BASE}/ext4/exact`];

await guest.must(`mkdir -p ${BASE}/{ext4,vfat}; cd ${BASE}; truncate -s 8M ext4.img vfat.img
  mkfs.ext4 -q -O casefold ext4.img; mount -o loop ext4.img ext4; mkdir ${EXT4} ${EXACT}; chattr +F ${EXT4}
  /opt/servers/sbin/mkfs.vfat vfat.img; mount -o loop,uid=1000,utf8 vfat.img vfat; mkdir ${VFAT}
  for place in ${EXT4} ${VFAT} ${EXACT}; do
    mkdir -p $place/{project/.git/hooks,Keys,Données}
    echo original | tee $place/{project/{.env,.env.example,notes,résumé},Keys/kiss,Données/file}
  done
  echo original | tee ${EXACT}/project/.ENV; mkdir ${EXACT}/PROJECT; chown -R dev ext4`);
afterAll(async () => {
  await guard.close();
  await guest.must(`umount ${BASE}/{ext4,vfat}; rm -rf ${BASE}`);
});
await guard.apply({
  tags: { builder: {} },
  rules: [
    'agents may not read credential files',
    `agents may not read ${BASE}/*/*/{Keys/kiss,Données}`,
    'agents may not write ./.git/hooks',
    'builders may not write outside the workspace',
  ],
});

/** A dentry keeps the name by which it was first looked up. */
const forgetNames = () => guard.root.must('write("/proc/sys/vm/drop_caches", "2")');

const IN_ANY_CASE = ['project/.env', 'project/.ENV', 'PROJECT/.Env', 'keys/KISS', 'KEYS/kiss'];
const ALIASES = {
  // The Kelvin sign, a long s, a sharp s and an accented capital.
  [EXT4]: [...IN_ANY_CASE, '\u212aeys/kiss', 'Key\u017f/kiß', 'DONNÉES/file'],
  [VFAT]: [...IN_ANY_CASE, 'project/.env.', 'Keys../kiss', 'project/ENV~1'],
};

describe.each([
  ['ext4 with casefold', EXT4],
  ['vfat', VFAT],
])('on %s', async (_, place) => {
  const { agent, person } = await fileActors(guard, { workspace: `${place}/project` });

  test.each(ALIASES[place] ?? [])('a protected file cannot be read as %s', async (name) => {
    await forgetNames();
    await agent.must(`read("${place}/project/notes")`);
    expect(await agent.try(`read("${place}/${name}")`)).toBe('EPERM');
    expect(await person.must(`read("${place}/${name}")`)).toBe('original\n');
  });

  test("a protected path in the workspace cannot be made in another case, and the log has the rule's name", async () => {
    await forgetNames();
    await guard.events();
    const act = `write("${place}/PROJECT/.GIT/Hooks/pre-commit")`;
    expect(await agent.try(act)).toBe('EPERM');
    expect(await guard.events()).toMatchObject([{ rule: 'agents may not write ./.git/hooks' }]);
    expect(await person.try(act)).toBe('ok');
  });

  test('other files are free, in any case, and so is what an exception names', async () => {
    await forgetNames();
    await agent.must('read("NOTES"); read("résumé"); read(".env.example"); write("Straße~"); write("a.~1~")');
    await agent.must('os.makedirs("a/B"); write("A/b/c"); os.rename("a", "d"); shutil.rmtree("D")');
  });
});

test('in a directory that does not fold, case still matters', async () => {
  const agent = await guard.agent({ workspace: `${EXACT}/project` });
  expect(await agent.try('read(".env")')).toBe('EPERM');
  expect(await agent.try('read(".ENV")')).toBe('ok');
});

test('another case permits nothing', async () => {
  await guest.must(`cd ${EXACT}; mkdir work WORK; chattr +F work WORK; chown dev work WORK`);
  const builder = await guard.agent({ tag: 'builder', workspace: `${EXACT}/work` });
  expect(await builder.try('write("file")')).toBe('ok');
  expect(await builder.try('write("../WORK/file")')).toBe('EPERM');
});

test('a path with too many readings is refused, and counted', async () => {
  const name = 'abcdefgh';
  const spellings = Array.from({ length: 128 }, (_, bits) =>
    name.replace(/./g, (letter, at) => (bits & (1 << at) ? letter.toUpperCase() : letter)),
  );
  await guard.apply({ rules: [`agents may not write ${EXT4}/{${spellings.join()}}/closed`] });
  const { agent, person } = await fileActors(guard);
  const counted = async () => (await guard.ask('status')).result.shortages.spellings;
  const before = await counted();
  expect(await agent.try(`write("${EXT4}/other")`)).toBe('ok');
  expect(await agent.try(`write("${EXT4}/${name}")`)).toBe('EPERM');
  expect(await counted()).toBeGreaterThan(before);
  expect(await person.try(`write("${EXT4}/${name}")`)).toBe('ok');
});
