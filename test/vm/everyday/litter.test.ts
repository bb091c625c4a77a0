import { expect, test } from 'vitest';
import { HOME, PROJECT, REFUSED, succeed, USER, useStarter } from './starter.js';

const { guest, guard, user, agent } = await useStarter({ confined: false });

// A directory's change time also betrays a file that was made and then removed.
const survey = () => guest.must(['find', HOME, '-printf', '%p %i %C@\\n']);

test('agentguard makes nothing in the project or the home, not even for a moment', async () => {
  await succeed(user, 'git init -q; echo text >README.md');
  const before = await survey();

  const missing = ['.git/hooks/pre-commit', '~/.bashrc', '~/.aws'];
  const attempts = missing.map((path) => `: >${path}`).join('; ');
  const { stderr } = await guest.exec(['agentguard', 'run', '--', 'bash', '-c', attempts], {
    user: USER,
    cwd: PROJECT,
  });
  expect(stderr.split(REFUSED)).toHaveLength(missing.length + 1);
  expect(await guard.logged()).toHaveLength(missing.length);
  await succeed(user, 'agentguard log --since 1m');
  await guard.apply({ rules: ['agents may not write ./missing/file'] });
  expect(await survey()).toBe(before);

  await succeed(agent, ': >brief; rm brief');
  expect(await survey()).not.toBe(before);
});
