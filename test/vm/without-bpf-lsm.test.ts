// Programs attach without error on such a kernel, and are never called.
import { afterAll, expect, test } from 'vitest';
import { useGuest } from './harness/index.js';

const guest = await useGuest({ cmdline: 'lsm=landlock,yama' });
afterAll(() => guest.close());
await guest.writeFile('/root/policy.yaml', 'rules: [agents may not write credential files]\n');

test.each([
  ['doctor', 3],
  ['apply', 3],
  ['apply --audit', 3],
  ['run -- touch ran', 125],
])('where bpf is not an active LSM, `%s` exits with %i and names the boot parameter', async (words, code) => {
  const { status, stdout, stderr } = await guest.exec(`agentguard ${words}`);
  expect(status).toBe(code);
  expect(stdout + stderr).toMatch(/boot parameter lsm=\S*landlock,yama\S*,bpf /);
  expect(await guest.must('ls /root /sys/fs/bpf /etc')).not.toMatch(/^(ran|agentguard)$/m);
});
