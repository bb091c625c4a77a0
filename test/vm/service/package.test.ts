// The .deb's life on one machine, in order: installed by the Ansible example, upgraded, removed and purged.
import { cpSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { buildDeb } from '../../../packaging/deb.js';
import { checkoutDir } from '../harness/paths.js';
import { jsonLines } from '../support/command-line.js';
import { Guard } from '../support/guard.js';
import { underDeniedActs } from './denied-acts.js';
import { makeNextRelease } from './next-release.js';
import { daemonPid, HELPER, programsInKernel, SECRET, SLOW, useSystemdMachine } from './support.js';

const { guest } = await useSystemdMachine(async (output) => {
  buildDeb({ output, revision: '1', compression: 'none' });
  buildDeb({ output, revision: '2', compression: 'none', amend: makeNextRelease });
  cpSync(join(checkoutDir, 'packaging/ansible'), join(output, 'ansible'), { recursive: true });
});
const guard = new Guard(guest);
const deb = async (revision: number) => (await guest.must(`echo /opt/packages/*-${revision}_*.deb`)).trim();
const helperReads = async () => (await guest.exec([HELPER, SECRET], { user: 'dev' })).stdout;

test('the Ansible example installs and applies, and changes nothing the second time', async () => {
  const variables = `agentguard_deb=${await deb(1)} agentguard_policy=/root/policy.yaml ansible_python_interpreter=/usr/bin/python3`;
  const play = () =>
    guest.must(
      [
        'ansible-playbook',
        '-i',
        'localhost,',
        '-c',
        'local',
        '-e',
        variables,
        '/opt/packages/ansible/agentguard.yml',
      ],
      {
        ...SLOW,
        env: { ANSIBLE_PIPELINING: '1' },
      },
    );
  expect(await helperReads()).toBe('dummy secret\n');
  expect(await play()).toMatch(/ok=6 +changed=5 .*failed=0/);
  expect(await helperReads()).toBe('');
  expect(await play()).toMatch(/ok=6 +changed=0 .*failed=0/);
}, 600_000);

test('an upgrade replaces every program, with no gap and no lost tag', { timeout: 900_000 }, async () => {
  const agent = await guard.agent();
  await guard.apply({ rules: [] }, { audit: true });
  const [before, oldDaemon] = [await programsInKernel(guest), await daemonPid(guest)];
  await guest.mocks.clearLogs();

  await underDeniedActs(agent, guard.untagged(), async () => {
    expect(await guest.must(['dpkg', '-i', await deb(2)], SLOW)).toContain('is enforcing');
    const isOld = ({ id }: { id: number }) => before.some((old) => old.id === id);
    await guest.waitFor(async () => !(await programsInKernel(guest)).some(isOld));
  });

  expect(await guest.mocks.received()).toEqual([]);
  expect(before.map(({ name }) => name)).not.toContain('next_release');
  expect((await programsInKernel(guest)).map(({ name }) => name).sort()).toEqual(
    [...before.map(({ name }) => name), 'next_release'].sort(),
  );
  expect(await daemonPid(guest)).not.toBe(oldDaemon);
  expect(jsonLines(await guest.must('agentguard status --json'))).toMatchObject([
    { enforcing: true, dryRun: true, release: 'next', faults: [] },
  ]);
  expect((await guard.ask('ps')).result).toContainEqual(
    expect.objectContaining({ id: agent.neighbourhood, tags: [{ name: 'agent', source: 'declared' }] }),
  );
  expect((await agent.sh('curl -sS http://allowed.example/')).status).toBe(0);
});

test('a stored policy that cannot be loaded fails the check, and `apply` mends it', async () => {
  // Without the handover a new daemon has only the stored file, as after a boot.
  await guest.must(`systemctl stop agentguard; rm -r /run/agentguard/handover/generations
    echo 'rulez: []' >/etc/agentguard/applied.yaml`);
  expect((await guest.exec('systemctl start agentguard-ready', SLOW)).status).not.toBe(0);
  expect((await guard.ask('status')).result.faults).toEqual([
    expect.stringMatching(/applied policy: \/etc\/agentguard\/applied.yaml, line 1: .*rulez/),
  ]);
  expect(await helperReads()).toBe('');

  expect(jsonLines(await guest.must('agentguard apply --json', SLOW))).toMatchObject([
    { changed: true, lastsThroughReboots: true },
  ]);
  await guest.must('systemctl start agentguard-ready', SLOW);
  expect((await guard.ask('status')).result.faults).toEqual([]);
});

test('where the kernel refuses the new programs, the old ones go on, and `reload` says why', async () => {
  const dist = '/usr/lib/agentguard/dist';
  await guest.must(
    `cp ${dist}/agentguard.bpf.o /root; echo damaged | tee ${dist}/{agentguard.bpf.o,release}`,
  );
  const refused = await guest.exec('agentguard reload', SLOW);
  await guest.must(`cp /root/agentguard.bpf.o ${dist}`);
  expect(refused).toMatchObject({ status: 3, stderr: expect.stringContaining('agentguard.bpf.o') });
  expect(await helperReads()).toBe('');
});

test("from an install that a user can change, the service runs root's copy", async () => {
  await guest.must('cp -R /usr/lib/agentguard /home/dev; chown -R dev /home/dev/agentguard');
  await guest.must('cd /home/dev/agentguard; bin/node dist/cli/main.js apply /root/policy.yaml', SLOW);
  expect(await guest.must(`readlink /proc/${await daemonPid(guest)}/exe`)).toBe(
    '/var/lib/agentguard/runtime/bin/node\n',
  );
  expect(await guest.must('cat /etc/systemd/system/agentguard*.service')).not.toContain('/home/dev');
  expect((await guard.ask('status')).result.faults).toEqual([]);
});

test('removal leaves no program, pin, process or unit, and keeps the record and its key', async () => {
  await guest.must('dpkg --remove agentguard', SLOW);
  await guest.waitFor(async () => (await programsInKernel(guest)).length === 0);
  expect(await helperReads()).toBe('dummy secret\n');
  expect(await guest.must("find /sys/fs/bpf /etc/systemd /usr /run -xdev -name '*agentguard*'")).toBe('');
  expect(await guest.must("systemctl list-units --no-legend 'agentguard*'")).toBe('');
  expect((await guest.exec("pgrep -af '^(agentguard|/usr/lib/agentguard)'")).stdout).toBe('');
  await guest.must('ls /var/lib/agentguard/{journal.db,receipts.key} /etc/agentguard/last-applied.yaml');
});

test('a purge deletes those too', async () => {
  await guest.must('dpkg --purge agentguard', SLOW);
  expect(await guest.must("find /etc /var/lib -name 'agentguard*'")).toBe('');
});
