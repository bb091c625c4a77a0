import { afterAll, expect, test } from 'vitest';
import { useGuest } from '../harness/index.js';
import { APPLY_TIMEOUT_MS, useGuard } from '../support/guard.js';

const guest = await useGuest();
const guard = await useGuard(guest);

const FOLDER = '/root/signed';
const SIGNERS = '/etc/agentguard/allowed_signers';
const inFolder = { cwd: FOLDER, timeoutMs: APPLY_TIMEOUT_MS };
afterAll(
  async () => void (await guest.must(`rm -rf ${FOLDER} ${SIGNERS} /var/lib/agentguard/policy-revision.json`)),
);

test('a machine with signers takes a signed policy, and keeps it against an unsigned, edited or older one', async () => {
  await guest.must(`mkdir ${FOLDER}; cd ${FOLDER}; ssh-keygen -qt ed25519 -N '' -f key
    echo "security@corp.example $(cat key.pub)" >${SIGNERS}
    printf 'revision: 1\\nrules: []\\n' >old.yaml
    printf 'revision: 2\\nrules: [agents may not read /etc/hostname]\\n' >new.yaml
    ssh-keygen -q -Y sign -n agentguard-policy -f key old.yaml new.yaml
    sed s/hostname/hosts/ new.yaml >edited.yaml; cp new.yaml.sig edited.yaml.sig`);
  expect(await guest.must('agentguard apply new.yaml', inFolder)).toContain(
    'Revision 2, signed by security@corp.example.',
  );

  for (const [file, reason] of Object.entries({
    'old.yaml': 'has had revision 2',
    'edited.yaml': 'has changed since',
  })) {
    const refused = await guest.exec(`agentguard apply --yes ${file}`, inFolder);
    expect(refused).toMatchObject({ status: 1, stderr: expect.stringContaining(reason) });
  }
  await expect(guard.apply({ rules: [] })).rejects.toThrow('only signed policies');
  expect(await (await guard.agent()).try('read("/etc/hostname")')).toBe('EPERM');
});
