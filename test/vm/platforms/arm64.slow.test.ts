/** The arm64 package, built and installed on an emulated arm64 machine. */
import { afterAll, expect, test } from 'vitest';
import { bootArm64Guest } from '../harness/arm64-machine.js';
import { runOnHost } from '../harness/host.js';
import { checkoutDir } from '../harness/paths.js';
import { jsonLines } from '../support/command-line.js';
import { applyReadmePolicy, expectReadmeRules, SECRET, SLOW } from './support.js';

await runOnHost(`${checkoutDir}/scripts/setup.sh`, ['--platforms']);
const guest = await bootArm64Guest();
afterAll(() => guest.close());

test('the package installs with no compiler, and the verifier accepts its programs', {
  timeout: 900_000,
}, async () => {
  await guest.must('node /opt/checkout/package.mjs deb --output /root --compression none', SLOW);
  await guest.must('dpkg --install /root/agentguard_*_arm64.deb', SLOW);
  expect(await guest.must('uname -m; command -v cc gcc clang || true')).toBe('aarch64\n');
  expect(await guest.must('agentguard doctor', SLOW)).toContain('This kernel can enforce a policy.');
});

test("the README's rules hold, and the cache follows a rename on two CPUs", {
  timeout: 900_000,
}, async () => {
  const guard = await applyReadmePolicy(guest);
  const agent = await expectReadmeRules(guest, guard);
  const receipts = jsonLines(await guest.must('agentguard receipts --json', SLOW));
  expect(receipts).toContainEqual(expect.objectContaining({ pid: await agent.must('os.getpid()') }));

  await guest.must('echo 1 >/sys/devices/system/cpu/cpu1/online');
  const person = guard.untagged();
  await person.must('os.sched_setaffinity(0, [0])');
  await agent.must('os.sched_setaffinity(0, [1])');
  for (let round = 0; round < 20; round++) {
    await person.must('os.rename("/home/dev/.aws", "/home/dev/plain")');
    expect(await agent.try('write("/home/dev/plain/credentials")')).toBe('ok');
    await person.must('os.rename("/home/dev/plain", "/home/dev/.aws")');
    expect(await agent.try(`write("${SECRET}")`)).toBe('EPERM');
  }
});
