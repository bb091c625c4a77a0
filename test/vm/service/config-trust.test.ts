import { expect, test } from 'vitest';
import { buildDeb } from '../../../packaging/deb.js';
import { SLOW, useSystemdMachine } from './support.js';

const machine = await useSystemdMachine(async (output) => {
  buildDeb({ output, revision: '1', compression: 'none' });
});

const AS_DEV = { user: 'dev', ...SLOW };

test('trust outlasts a reboot', { timeout: 900_000 }, async () => {
  let { guest } = machine;
  for (const name of ['trusted', 'other'])
    await guest.writeFile(`/home/dev/${name}/.mcp.json`, `{"mcpServers":{"a":{"command":"${name}"}}}\n`, {
      user: 'dev',
    });
  await guest.writeFile('/root/trust.yaml', 'rules: [agents may not read untrusted config]\n');
  await guest.must('dpkg -i /opt/packages/*.deb; agentguard apply /root/trust.yaml', SLOW);
  await guest.must('agentguard config trust --yes trusted', AS_DEV);

  guest = await machine.reboot();
  const { stdout, stderr } = await guest.exec(
    'cd trusted; agentguard run -- cat .mcp.json ../other/.mcp.json',
    AS_DEV,
  );
  expect(stdout, stderr).toBe('{"mcpServers":{"a":{"command":"trusted"}}}\n');
  expect(stderr).toContain('../other/.mcp.json: Operation not permitted');
});
