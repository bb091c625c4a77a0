import { afterAll, expect, test } from 'vitest';
import { useGuest } from '../harness/index.js';
import { useGuard } from '../support/guard.js';

const guest = await useGuest();
const guard = await useGuard(guest);

const BASE = '/home/dev/run';
const asDev = { user: 'dev', cwd: `${BASE}/deep` };
await guest.must(`rm -rf ${BASE}; mkdir -p ${BASE}/deep; git init -q ${BASE}; touch ${BASE}/plain`, {
  user: 'dev',
});
afterAll(async () => void (await guest.must(`rm -rf ${BASE}`)));
await guard.apply({
  rules: ['agents may not write outside the workspace'],
  environment: { drop: ['AWS_*', '*_TOKEN'], keep: ['GH_TOKEN'] },
});

test.concurrent("the process, its streams, arguments and exit status are the command's own", async () => {
  const inside = 'echo $$; cat; cat <&7; printf %s "$1$2" | od -An -tx1; echo complaint >&2; exit 42';
  const { status, stdout, stderr } = await guest.exec(
    `echo $$; exec agentguard run -- bash -c '${inside}' name $'\\xff ' --as 7<<<seven`,
    { ...asDev, stdin: 'input\n' },
  );
  const [outer, inner, ...rest] = stdout.split('\n');
  expect(inner).toBe(outer);
  expect(rest).toEqual(['input', 'seven', ' ff 20 2d 2d 61 73', '']);
  expect({ status, stderr }).toEqual({ status: 42, stderr: 'complaint\n' });
});

test.concurrent('signals reach the command, and none is left blocked or ignored', async () => {
  const inside = 'grep -E "^Sig(Blk|Ign)" /proc/self/status | xargs; exec sleep 600';
  const command = guest.spawn(['agentguard', 'run', '--', 'sh', '-c', inside], asDev);
  expect(await command.readLine()).toMatch(/^SigBlk: 0+ SigIgn: 0+$/);
  await command.kill('SIGTERM');
  expect(await command.wait()).toMatchObject({ signal: 'SIGTERM' });
});

test.concurrent('the environment is handed on, less what the policy drops', async () => {
  const env = { AWS_SECRET: 'a', NPM_TOKEN: 'b', GH_TOKEN: 'c', OTHER: 'd' };
  const shown = await guest.must(['agentguard', 'run', '--', 'env'], { ...asDev, env });
  expect(shown.match(/^\w+=[a-d]$/gm)?.sort()).toEqual(['GH_TOKEN=c', 'OTHER=d']);
});

test.concurrent.each([
  ['-- no-such-program', 127, 'command not found'],
  ['-- ../plain', 126, 'Permission denied'],
  ['--as agnet -- true', 125, '"agent"'],
  ['--workspace /missing -- true', 125, 'not a directory'],
  ['--as browser -- true', 0, 'nothing will be blocked'],
])('`run %s` exits with %i', async (words, status, says) => {
  expect(await guest.exec(`agentguard run ${words}`, asDev)).toMatchObject({
    status,
    stderr: expect.stringContaining(says),
  });
});

test.concurrent('the workspace is the whole work tree', async () => {
  await guest.exec('agentguard run -- touch ../inside ../../run-outside', asDev);
  expect(await guest.must(`ls ${BASE} /home/dev | grep side`)).toBe('inside\n');
});

test.concurrent('a home is no workspace', async () => {
  const { status, stderr } = await guest.exec('agentguard run -- touch run-in-home', { user: 'dev' });
  expect(status).toBe(1);
  expect(stderr).toMatch(/no workspace.*Operation not permitted/s);
});
