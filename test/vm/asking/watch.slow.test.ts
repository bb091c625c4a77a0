import { expect, test } from 'vitest';
import { starterAllowing } from '../network/support.js';
import { approveInWatch } from './story.js';
import { ELSEWHERE, useProjects } from './support.js';

const { guest, guard, person, agentIn, newest } = await useProjects();
await guard.apply(starterAllowing());

test('Claude Code is refused a host, a person approves it in `watch`, and that run alone goes on', {
  timeout: 900_000,
}, async () => {
  const story = await approveInWatch(guest);
  expect(story, story.output).toMatchObject({ finished: true, fetches: 1, laterFetches: 0 });
  expect(story.reports[0]).toContain('Could not resolve host');
  expect(story.reports[1]).toContain('Try again now');
});

test('a request is announced on the session bus of its user', async () => {
  await guest.must('install -d -o dev -m 700 /run/user/1000');
  const address = 'unix:path=/run/user/1000/bus';
  const bus = guest.spawn(
    `dbus-daemon --session --address=${address} --fork; exec busctl --address=${address} monitor`,
    { user: 'dev' },
  );
  try {
    await guest.waitFor(async () => bus.stderr.includes('Monitoring'), { timeoutMs: 60_000 });
    const agent = await agentIn();
    await agent.try(`write("${ELSEWHERE}/announced")`);
    const { id } = await newest(agent);
    await guest.waitFor(async () => bus.stdout.includes(`agentguard allow ${id}`), { timeoutMs: 120_000 });
    expect(bus.stdout).toContain('Member=Notify');
  } finally {
    await bus.kill('SIGKILL', { group: true });
    await person.sh('pkill -x -u dev dbus-daemon');
    await guest.must('rm -r /run/user/1000');
  }
});
