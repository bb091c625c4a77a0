import { beforeAll, expect, test } from 'vitest';
import { useGuest } from '../harness/index.js';
import { useGuard } from '../support/guard.js';
import { statusOf, withoutDaemon } from './support.js';

const guest = await useGuest();
const guard = await useGuard(guest);
const person = guard.untagged();

const BASE = '/home/dev/crowds';
const status = async () => (await guard.ask('status')).result;

beforeAll(async () => {
  await guest.must(`mkdir -p ${BASE}; cd ${BASE}; echo s >secret; cp /bin/cat helper`, { user: 'dev' });
  await guard.apply({
    tags: { agent: { match: `${BASE}/helper` } },
    rules: [`agents may not read ${BASE}/secret`],
  });
});

test('with no daemon the kernel removes what it created, so short programs never reach the limit', async () => {
  const loop = 'for i in $(seq 1100); do ./helper secret; [ $? = 1 ] || exit 9; done';
  expect(await withoutDaemon(guard, () => person.must(statusOf(['bash', '-c', loop], BASE)))).toBe(0);
  await guest.waitFor(async () => (await status()).neighbourhoods === 0);
  expect((await status()).faults).toEqual([]);
});

test("past a user's limit a matched program is killed, never run untagged", async () => {
  await withoutDaemon(guard, async () => {
    await person.must(`
reader, writer = os.pipe()
crowd = [subprocess.Popen(["${BASE}/helper"], stdin=reader) for _ in range(1024)]`);
    expect(await person.must(statusOf(['./helper', 'secret'], BASE))).toBe(-9);
    expect(await person.must(statusOf(['cat', 'secret'], BASE))).toBe(0);
    expect(await guard.root.must(statusOf(['./helper', 'secret'], BASE))).toBe(1);
    expect(new Set(await person.must('os.close(writer); [each.wait() for each in crowd]'))).toEqual(
      new Set([0]),
    );
  });
  expect((await status()).faults).toEqual([expect.stringContaining('was killed as it started')]);
  await guest.waitFor(async () => (await status()).neighbourhoods === 0);
  expect(await person.must(statusOf(['./helper', 'secret'], BASE))).toBe(1);
});
