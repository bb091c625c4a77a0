import { afterAll, expect, test } from 'vitest';
import { useGuest } from '../harness/index.js';
import { APPLY_TIMEOUT_MS, useGuard } from '../support/guard.js';
import { eventually, SECRET, TO_COLLECTOR, useFleet } from './support.js';

const STATE = '/var/lib/agentguard';
const FILLER = '/var/lib/filler';

const guest = await useGuest();
const guard = await useGuard(guest);
const { setSettings, faults, collected } = await useFleet(guest, guard);
const agent = await guard.agent();
const person = guard.untagged();
await guest.must('cp /etc/agentguard/applied.yaml /root/fleet.yaml');
afterAll(() => guest.must(`rm -f ${FILLER}* ${STATE}/*.damaged-*`));

async function expectEnforcement(): Promise<void> {
  expect(await agent.try(`write("${SECRET}")`)).toBe('EPERM');
  expect(await agent.try('read("/etc/hosts")')).toBe('ok');
  expect(await person.must(`read("${SECRET}")`)).toBe('dummy');
}

/** Reserving blocks writes none, so this is quick. */
const fillDisk = () =>
  guest.exec(`fallocate -l 1T ${FILLER}; for size in 100M 1M 4K; do
    while fallocate -l $size $(mktemp ${FILLER}XXXXXX) 2>/dev/null; do :; done; sync; done`);

async function stopDaemon(): Promise<void> {
  const { daemonPid } = (await guard.ask('status')).result;
  await guest.must(
    `kill ${daemonPid}; while grep -qs 'State:.[^Z]' /proc/${daemonPid}/status; do sleep 0.1; done`,
  );
}

const apply = () => guest.exec('agentguard apply --yes /root/fleet.yaml', { timeoutMs: APPLY_TIMEOUT_MS });

/** A new denial is logged, and a new exec gets a receipt in a chain that verifies. Gives the chain's gaps. */
async function expectRecording(name: string): Promise<string[]> {
  expect(await agent.try(`write("/tmp/fleet/${name}")`)).toBe('EPERM');
  await agent.sh(`/bin/true ${name}`);
  expect(await guard.logged()).toContain(`denied write /tmp/fleet/${name}`);
  await eventually(async () =>
    expect((await guard.ask('receipts')).items).toContainEqual(
      expect.objectContaining({ argv: ['/bin/true', name] }),
    ),
  );
  const { result, items } = await guard.ask('checkReceipts');
  expect(result.problem).toBeNull();
  return items.map(({ gap }: { gap: string }) => gap);
}

test('on a full disk the policy holds, events still leave, and status says so; then the record goes on', async () => {
  await setSettings(TO_COLLECTOR);
  await guest.waitFor(`test -e ${STATE}/last-good-settings.yaml`);
  await fillDisk();
  // Until the room that the stores' logs already had is used up.
  await eventually(async () => {
    await agent.must(`[libc.mkdir(b"/tmp/fleet/%d%s" % (n, b"x" * 200), 0) for n in range(300)]`);
    await agent.must('subprocess.run(["/bin/true", "x" * 100000]).returncode');
    const said = await faults();
    for (const fault of [/^disk: .* is full/m, /^journal: /m, /^receipts: /m]) expect(said).toMatch(fault);
  });
  await expectEnforcement();
  await collected(SECRET);
  const status = await guest.exec('agentguard status', { user: 'dev' });
  expect(status).toMatchObject({
    status: 0,
    stdout: expect.stringMatching(/^Enforcing.*[1-9]\d* lost.*is full/s),
  });

  await guest.must(`rm ${FILLER}*`);
  expect(await expectRecording('after-full')).toContain('not-stored');
  await eventually(async () => expect(await faults()).not.toMatch(/^disk/m));
  expect(await faults()).not.toContain('damaged');
});

test('a daemon starts on a full disk, with the last good settings, and sends on what it missed', async () => {
  const { items: before } = await guard.ask('checkReceipts');
  await stopDaemon();
  await setSettings('events: [');
  await fillDisk();
  expect(await agent.try('write("/tmp/fleet/meanwhile")')).toBe('EPERM');
  await apply();
  await expectEnforcement();
  await collected('/tmp/fleet/meanwhile');
  await agent.sh('/bin/true');
  await eventually(async () => expect(await faults()).toMatch(/^receipts: /m));
  expect(await faults()).toMatch(/^settings: .*last good/m);
  expect((await guard.ask('status')).result.policy.rules).toHaveLength(1);

  await guest.must(`rm ${FILLER}*`);
  await setSettings('version: 1');
  await eventually(() => guard.ask('checkReceipts'));
  expect((await expectRecording('after-restart')).slice(before.length)).toContain('not-stored');
});

test('denials that a full disk lost stay counted after a restart, and the chain has their gap', async () => {
  const lostEvents = async () => (await guard.ask('status')).result.lostEvents;
  const [before, { items: gaps }] = [await lostEvents(), await guard.ask('checkReceipts')];
  await fillDisk();
  await eventually(async () => {
    await agent.must(`[libc.mkdir(b"/tmp/fleet/%d%s" % (n, b"y" * 200), 0) for n in range(300)]`);
    expect(await lostEvents()).toBeGreaterThanOrEqual(before + 300);
  });
  const lost = await lostEvents();
  await stopDaemon();
  await guest.must(`rm ${FILLER}*`);
  expect((await apply()).status).toBe(0);
  expect(await lostEvents()).toBeGreaterThanOrEqual(lost);
  const { items } = await guard.ask('checkReceipts');
  expect(items.slice(gaps.length)).toContainEqual(expect.objectContaining({ gap: 'not-stored' }));
});

test('damaged databases are kept and named by status, and the policy holds', async () => {
  await stopDaemon();
  const sums = (suffix: string) =>
    guest.must(`cd ${STATE}; cat journal.db${suffix} receipts.db${suffix} | sha256sum`);
  await guest.must(`cd ${STATE}; for file in journal.db receipts.db; do
    dd if=/dev/urandom of=$file bs=4096 count=1 conv=notrunc status=none; done`);
  const damaged = await sums('');
  expect((await apply()).status).toBe(0);
  await expectEnforcement();
  await eventually(async () =>
    expect(await faults()).toMatch(/^damaged files: .*journal.db.damaged-.*receipts.db.damaged-/m),
  );
  expect(await sums('.damaged-*Z')).toBe(damaged);

  expect((await guard.ask('log')).items).toContainEqual(expect.objectContaining({ target: SECRET }));
  await agent.sh('/bin/true');
  expect(await guard.ask('checkReceipts')).toMatchObject({
    result: { problem: null },
    items: [{ gap: 'store-replaced' }],
  });
});
