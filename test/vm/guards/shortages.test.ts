/** Each thing that a hook can run out of is taken away in turn. The act must fail, and `status` must say so. */
import { afterAll, expect, test } from 'vitest';
import { ROOTS_SLOTS, type Shortage, UNTAGGED_SLOTS } from '../../../src/abi/generated.js';
import { hosts, useGuest } from '../harness/index.js';
import { statusOf } from '../recognition/support.js';
import { buildProgram } from '../stress/programs.js';
import { fileActors } from '../support/file-actors.js';
import { useGuard } from '../support/guard.js';

const guest = await useGuest();
const guard = await useGuard(guest);
const { root } = guard;

const BASE = '/srv/shortages';
const SECRET = `${BASE}/secret`;
const [MATCHED, SCRIPT, UNMATCHED] = [`${BASE}/matched`, `${BASE}/matched.sh`, `${BASE}/unmatched`];
/** The exit status of the programs above. */
const [READ_IT, WAS_DENIED, WAS_KILLED] = [0, 1, -9];

const probe = await buildProgram('../recognition/first-call', '-nostdlib', `-DSECRET="${SECRET}"`);
for (const file of [MATCHED, UNMATCHED]) await guest.writeFile(file, probe, { mode: 0o755 });
await guest.writeFile(SCRIPT, `#!${UNMATCHED}\n`, { mode: 0o755 });
await guest.must(`cd ${BASE}; echo original | tee secret open; mkdir point; chmod 777 .`);
afterAll(() => guest.must(`rm -rf ${BASE}`));

const POLICY = {
  tags: { agent: { match: [`${BASE}/matched*`] } },
  lists: { allowlist: ['api.github.com'] },
  rules: [`agents may not read ${SECRET}`, 'agents may not connect outside allowlist'],
};
await guard.apply(POLICY);
const { agent, person } = await fileActors(guard);
await Promise.all([agent, root].map((actor) => actor.must('from guard_acts import *')));
await root.must('from bpf_acts import *');

async function counted(kind: Shortage): Promise<number> {
  return (await guard.ask('status')).result.shortages[kind];
}

/** Runs `work` between the two snippets, and expects `status` to have counted a shortage of this kind. */
async function shortOf(kind: Shortage, take: string, giveBack: string, work: () => Promise<void>) {
  const before = await counted(kind);
  await root.must(take);
  try {
    await work();
  } finally {
    await root.must(giveBack);
  }
  expect(await counted(kind)).toBeGreaterThan(before);
}

const withFull = (map: string, kind: Shortage, work: () => Promise<void>) =>
  shortOf(kind, `added = fill("${map}")`, `unfill("${map}", added)`, work);

const withSlotsHeld = (first: number, work: () => Promise<void>) =>
  shortOf('slots', `hold_slots(${first})`, `hold_slots(${first}, False)`, work);

/** Takes every entry out of a map. */
const withEmpty = (map: string, kind: Shortage, work: () => Promise<void>) =>
  shortOf(
    kind,
    `taken = {key: remove("${map}", key) for key in keys_in("${map}")}`,
    `for key, value in taken.items(): restore("${map}", key, value)`,
    work,
  );

const programs = async () => [
  await person.must(statusOf([MATCHED])),
  await person.must(statusOf([SCRIPT])),
  await person.must(statusOf([UNMATCHED])),
];

test('with nothing short, matched programs are limited and others are not', async () => {
  expect(await programs()).toEqual([WAS_DENIED, WAS_DENIED, READ_IT]);
});

test('with every slot of the neighbourhoods held, their acts fail and untagged programs still start', async () => {
  const acts = [
    `write("${BASE}/new")`,
    `os.kill(${await person.must('os.getpid()')}, signal.SIGURG)`,
    'socket.create_connection(("127.0.0.1", 9))',
  ];
  await withSlotsHeld(UNTAGGED_SLOTS, async () => {
    expect(await agent.try(`read("${SECRET}")`)).toBe('ENOMEM');
    for (const act of acts) expect(await agent.try(act), act).toMatch(/^(ENOMEM|EPERM)$/);
    expect(await person.must(statusOf([MATCHED]))).not.toBe(READ_IT);
    expect(await person.must(statusOf([UNMATCHED]))).toBe(READ_IT);
  });
  expect(await agent.try(`write("${BASE}/new")`)).toBe('ok');
});

test("with no slot to match in, a user's program is killed and never runs untagged; root's still start", async () => {
  await withSlotsHeld(ROOTS_SLOTS, async () => {
    expect(await programs()).toEqual([WAS_KILLED, WAS_KILLED, WAS_KILLED]);
    expect(await root.must(statusOf([UNMATCHED]))).toBe(READ_IT);
  });
  expect(await programs()).toEqual([WAS_DENIED, WAS_DENIED, READ_IT]);
});

test('with no room for a task, an agent cannot fork and a matched program is killed', async () => {
  // A task of an earlier test that is freed late would make room.
  await root.must('time.sleep(2)');
  await withFull('members', 'tasks', async () => {
    expect(await agent.try('in_child(lambda: 0)')).toBe('EAGAIN');
    expect(await programs()).toEqual([WAS_KILLED, WAS_KILLED, READ_IT]);
  });
  expect(await agent.try('in_child(lambda: 0)')).toBe('ok');
});

test.each(['populations', 'origins', 'founded_by_user'])(
  'with %s full, a matched program is killed',
  async (map) => {
    const other = guard.untagged({ user: 'root' });
    const start = statusOf(['setpriv', '--reuid', '2200', MATCHED]);
    await withFull(map, 'neighbourhoods', async () => {
      if (map === 'founded_by_user') expect(await root.must(`"98080000" in keys_in("${map}")`)).toBe(false);
      expect(await other.must(start)).toBe(WAS_KILLED);
    });
    expect(await other.must(statusOf([MATCHED]))).toBe(WAS_DENIED);
    await root.must('if "98080000" in keys_in("founded_by_user"): remove("founded_by_user", "98080000")');
  },
);

test('with no room to note a script, it does not start', async () => {
  await withFull('scripts_scratch', 'scripts', async () => {
    expect(await person.try(statusOf([SCRIPT]))).toBe('ENOMEM');
    expect(await person.must(statusOf([MATCHED]))).toBe(WAS_DENIED);
  });
});

test('with no memory to mark a socket, an agent gets none', async () => {
  const limit = '"/proc/sys/net/core/optmem_max"';
  const acts = ['socket.socket().close()', 'ask("status")'];
  await shortOf(
    'sockets',
    `before = read(${limit}); write(${limit}, "1")`,
    `write(${limit}, before)`,
    async () => {
      for (const act of acts) expect(await agent.try(act), act).toBe('ENOMEM');
      expect(await person.try('socket.socket().close()')).toBe('ok');
    },
  );
  for (const act of acts) expect(await agent.try(act), act).toBe('ok');
});

test('with no memory to follow a stream, nothing is sent on it', async () => {
  const limit = '"/proc/sys/net/core/optmem_max"';
  const send = 'stream.send(b"GET / HTTP/1.1\\r\\nHost: evil.example\\r\\n\\r\\n")';
  await agent.must('stream = socket.create_connection(("api.github.com", 80))');
  await shortOf(
    'sockets',
    `before = read(${limit}); write(${limit}, "1")`,
    `write(${limit}, before)`,
    async () => {
      expect(await agent.try(send)).toBe('ENOMEM');
    },
  );
  await agent.must('stream.close()');
  const { v4, v6 } = hosts['api.github.com'];
  const received = (await guest.mocks.received()).filter(({ to }) => to === v4 || to === v6);
  expect(received.map(({ kind }) => kind)).toEqual(['tcp']);
});

test("with no room to note a sandbox's file system, its files are closed", async () => {
  const act = `in_own_mounts(lambda: (mount("none", "${BASE}/point", "tmpfs"), write("${BASE}/point/new"), read("${BASE}/point/new")))`;
  await withFull('own_file_systems', 'fileSystems', async () => expect(await agent.try(act)).toBe('EPERM'));
  expect(await agent.try(act)).toBe('ok');
});

test("with a terminal's entry gone, an agent cannot open it by its number", async () => {
  const terminal = '(it := os.stat(os.ttyname(os.openpty()[1])))';
  const { fs, device, name } = await person.must(
    `${terminal}; {"fs": os.minor(it.st_dev), "device": os.major(it.st_rdev) << 20 | os.minor(it.st_rdev),
    "name": f"/dev/pts/{os.minor(it.st_rdev)}"}`,
  );
  const started = guard.untagged();
  await started.must(`join(terminal={"fs": ${fs}, "device": ${device}})`);
  const open = `os.close(os.open("${name}", os.O_RDONLY | os.O_NOCTTY))`;
  expect(await started.try(open)).toBe('ok');
  await withEmpty('terminals', 'terminals', async () => expect(await started.try(open)).toBe('EPERM'));
});

test.each(['placements', 'neighbourhoods'])('with %s gone, a protected file stays closed', async (map) => {
  await guest.writeFile(`${BASE}/${map}`, 'unread');
  await withEmpty(map, 'records', async () => {
    expect(await agent.try(`read("${SECRET}")`)).toMatch(/^(ENOMEM|EPERM)$/);
    expect(await person.try(`read("${SECRET}")`)).toBe('ok');
  });
  expect(await agent.try(`read("${BASE}/open")`)).toBe('ok');
});

test('`status` says in words what ran out', async () => {
  expect(await guest.must('agentguard status')).toMatch(/^Failed closed \d+ times: no working memory/m);
});

test('rules that only audit block nothing, whatever is short', async () => {
  await guard.apply({ ...POLICY, mode: 'audit' });
  await withSlotsHeld(ROOTS_SLOTS, async () => {
    expect(await agent.try(`read("${SECRET}")`)).toBe('ok');
    expect(await programs()).toEqual([READ_IT, READ_IT, READ_IT]);
  });
});

test('with no room for a mark, config is not written and no directory enters a dependency tree', async () => {
  await guard.apply({ rules: ['agents may not write agent config', 'agents may not read untrusted config'] });
  await agent.must(`os.chdir("${BASE}"); os.mkdir("node_modules"); os.mkdir("package")`);
  const [plant, move] = ['write(".mcp.json", "{}")', 'os.rename("package", "node_modules/package")'];
  await withFull('marks', 'marks', async () => expect(await agent.try(plant)).toBe('ENOMEM'));
  expect(await guest.readFile(`${BASE}/.mcp.json`)).toBe('');
  await guest.must(`rm ${BASE}/.mcp.json`);
  await withFull('moved_directories', 'marks', async () => expect(await agent.try(move)).toBe('ENOMEM'));
  expect([await agent.try(plant), await agent.try(move)]).toEqual(['ok', 'ok']);
});
