import { expect, onTestFinished, test } from 'vitest';
import { useGuest } from '../harness/index.js';
import { starterAllowing } from '../network/support.js';
import { withoutDaemon } from '../recognition/support.js';
import { useGuard } from '../support/guard.js';
import { flooder } from './support.js';

const guest = await useGuest();
const guard = await useGuard(guest);
const POLICY = starterAllowing('allowed.example');
const HOME = '/home/other';
await guard.apply(POLICY);
await guard.root.must('from flood_acts import *');

const faults = async (): Promise<string> => (await guard.ask('status')).result.faults.join('\n');
const RUN = 'ask("run", tag="agent", exe="/bin/true", argv=[])';

test("a mount that never answers at one user's home stops that user's `run`, and nothing of anyone else's", async () => {
  const [stuck, person] = [guard.untagged({ user: 'other', cwd: '/' }), guard.untagged()];
  const bystander = await flooder(guard.agent());
  await guest.must('mkdir -p ~/.ssh; echo dummy >~/.ssh/id_dead', { user: 'dev' });
  await stuck.must('0');
  await guard.root.must(`dead = mount_dead("${HOME}")`);
  const unmount = `call("umount2", "${HOME}", 2); os.close(dead)`;
  onTestFinished(async () => void (await guard.root.try(unmount)));

  let refusal: string | undefined;
  const refused = stuck.must(RUN).then(({ error }) => (refusal = error));
  const others = async () => {
    expect(await person.must('ask("status")')).toHaveProperty('result.policy');
    expect(await person.must('ask("ps")')).toHaveProperty('result.0');
    expect(await bystander.must('addresses("allowed.example", AF_INET)')).toHaveLength(1);
    const agent = await guard.agent();
    expect(await agent.try('read("/home/dev/.ssh/id_dead")')).toBe('ENOENT');
  };
  await guest.waitFor('for pid in $(pgrep -f survey/helper/main); do cat /proc/$pid/stack; done | grep fuse');
  await others();
  expect(refusal, 'the others were served while that user still waited').toBeUndefined();
  expect(await refused).toMatch(/your home or workspace could not be read.*mount/);

  await guard.apply(`${POLICY}\n# Another text.\n`);
  expect(await faults()).toContain(`reading ${HOME}`);
  await others();

  await guard.root.must(unmount);
  await guest.waitFor(async () => (await stuck.must(RUN)).result !== undefined);
  await guest.waitFor(async () => !(await faults()).includes('reading'));
});

test('a client of a daemon that has stopped answering gives up, and says so', async () => {
  const { status, stderr } = await withoutDaemon(guard, () =>
    guest.exec('agentguard run -- true', { user: 'dev', timeoutMs: 120_000 }),
  );
  expect({ status, stderr }).toEqual({
    status: 125,
    stderr: expect.stringContaining('has not answered for 30 s'),
  });
});
