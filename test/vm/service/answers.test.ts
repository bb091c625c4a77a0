import { beforeAll, expect, test } from 'vitest';
import { buildDeb } from '../../../packaging/deb.js';
import { SLOW, useSystemdMachine } from './support.js';

const machine = await useSystemdMachine(async (output) => {
  buildDeb({ output, revision: '1', compression: 'none' });
});

const AS_DEV = { user: 'dev', ...SLOW };
beforeAll(() => machine.guest.must('dpkg -i /opt/packages/*.deb', SLOW), 900_000);

test('trust outlasts a reboot', { timeout: 900_000 }, async () => {
  let { guest } = machine;
  for (const name of ['trusted', 'other'])
    await guest.writeFile(`/home/dev/${name}/.mcp.json`, `{"mcpServers":{"a":{"command":"${name}"}}}\n`, {
      user: 'dev',
    });
  await guest.writeFile('/root/trust.yaml', 'rules: [agents may not read untrusted config]\n');
  await guest.must('agentguard apply /root/trust.yaml', SLOW);
  await guest.must('agentguard config trust --yes trusted', AS_DEV);

  guest = await machine.reboot();
  const { stdout, stderr } = await guest.exec(
    'cd trusted; agentguard run -- cat .mcp.json ../other/.mcp.json',
    AS_DEV,
  );
  expect(stdout, stderr).toBe('{"mcpServers":{"a":{"command":"trusted"}}}\n');
  expect(stderr).toContain('../other/.mcp.json: Operation not permitted');
});

test("a project's approval and its layer outlast a reboot, and one that has expired does not", {
  timeout: 900_000,
}, async () => {
  let { guest } = machine;
  await guest.writeFile('/root/asks.yaml', 'rules: [agents must ask to write outside the workspace]\n');
  await guest.writeFile('/home/dev/trusted/.agentguard.yaml', 'allow: [write ~/standing]\n', { user: 'dev' });
  await guest.must('agentguard apply --yes /root/asks.yaml', SLOW);
  await guest.must(
    'cd trusted; agentguard allow write ~/lasting; agentguard allow write ~/brief --for 20s; agentguard config trust --yes',
    AS_DEV,
  );

  guest = await machine.reboot();
  const { stdout, stderr } = await guest.exec(
    'cd trusted; agentguard run -- touch ~/{brief,lasting,standing,unasked}; cd; ls -d brief lasting standing unasked',
    AS_DEV,
  );
  expect(stdout, stderr).toBe('lasting\nstanding\n');
});
