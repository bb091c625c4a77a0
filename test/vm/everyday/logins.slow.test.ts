import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { type GuestProcess, hosts } from '../harness/index.js';
import { standIn } from '../support/stand-ins.js';
import { HOME, PROJECT, succeed, USER, useStarter } from './starter.js';

const { guest, guard, user, agent } = await useStarter({ confined: false });

describe("an agent's own login", () => {
  test.each([
    ['claude', '.claude.json'],
    ['claude', '.claude/.credentials.json'],
    ['codex', '.codex/auth.json'],
    ['gemini', '.gemini/oauth_creds.json'],
    ['opencode', '.local/share/opencode/auth.json'],
    ['copilot', '.copilot/config.json'],
    ['qwen', '.qwen/oauth_creds.json'],
  ])('%s replaces ~/%s by rename, under a lock', async (program, name) => {
    const harness = await standIn(guest, guard, `bin/${program}`, { user: USER, cwd: PROJECT });
    const token = await harness.must(`
path = "${HOME}/${name}"
os.makedirs(os.path.dirname(path), exist_ok=True)
for token in ["first", "refreshed"]:
    os.mkdir(path + ".lock")
    os.utime(path + ".lock")
    write(path + ".tmp.1.a", json.dumps({"token": token}))
    os.chmod(path + ".tmp.1.a", 0o600)
    os.rename(path + ".tmp.1.a", path)
    os.rmdir(path + ".lock")
with open(path, "r+") as file:
    fcntl.flock(file, fcntl.LOCK_EX)
json.loads(read(path))["token"]`);
    expect(token).toBe('refreshed');
  });

  test('Codex signs in', async () => {
    await succeed(user, 'rm ~/.codex/auth.json; echo dummy-key | codex login --with-api-key');
    expect(await guest.readFile(`${HOME}/.codex/auth.json`)).toContain('dummy-key');
  });
});

describe('with ssh-agent', () => {
  const KEY = `${HOME}/.ssh/id_ed25519`;
  const SERVER = '/run/everyday-sshd';
  const WITH_AGENT = `export SSH_AUTH_SOCK=${HOME}/.ssh/agent/s.1`;
  const servers: GuestProcess[] = [];

  beforeAll(async () => {
    await succeed(
      user,
      `mkdir -pm 700 ~/.ssh ~/.ssh/agent; ssh-keygen -qt ed25519 -N '' -f ${KEY}; git init -q`,
    );
    await guest.must(
      `mkdir -p /run/sshd ${SERVER}; cd ${SERVER}; cp ${KEY}.pub keys; ssh-keygen -qt ed25519 -N '' -f host`,
    );
    servers.push(
      guest.spawn(['ssh-agent', '-Da', `${HOME}/.ssh/agent/s.1`], { user: USER }),
      guest.spawn(
        `exec nsenter --net=/run/netns/mocks "$(command -v sshd)" -De -f /dev/null -h ${SERVER}/host \
          -o ListenAddress=${hosts['github.com'].v4} -o PidFile=none -o AuthorizedKeysFile=${SERVER}/keys -o UsePAM=yes`,
      ),
    );
    await guest.waitFor(`${WITH_AGENT}; ssh-add ${KEY}`, { user: USER });
    await guest.waitFor(() => servers[1]?.stderr.includes('listening'));
  });

  afterAll(async () => {
    for (const server of servers) await server.kill();
    await Promise.all(servers.map((server) => server.wait()));
    await guest.must(['rm', '-r', SERVER]);
  });

  test('the key cannot be read or used, but the public files can', async () => {
    const sign = `echo text | ssh-keygen -Y sign -n file -f ${KEY}`;
    expect(await succeed(user, sign)).toContain('BEGIN SSH SIGNATURE');
    expect(await agent.sh(sign)).toEqual({ status: 255, output: expect.not.stringContaining('SIGNATURE') });
    expect(await guard.logged()).toEqual([`denied read ${KEY}`]);
    expect(await agent.must(`read("${KEY}.pub")`)).toContain('ssh-ed25519');
    expect(await agent.must('read("/etc/ssl/certs/ca-certificates.crt")')).toContain('BEGIN CERTIFICATE');
  });

  const sign = `${WITH_AGENT}; git -c gpg.format=ssh commit -q --allow-empty -m signed -S${KEY}.pub`;
  const login = `${WITH_AGENT}; ssh -4qo StrictHostKeyChecking=accept-new -o BatchMode=yes github.com true`;

  test('the person signs and logs in through it, and an agent does neither', async () => {
    for (const script of [sign, login]) {
      expect((await agent.sh(script)).status, script).not.toBe(0);
      await succeed(user, script);
    }
    expect(await succeed(user, 'git log --format=%s')).toBe('signed\n');
    expect(await guard.logged()).toContain(`denied connect ${HOME}/.ssh/agent/s.1`);
  });
});

test("gpg signs for the person, and an agent can neither use nor replace the person's gpg-agent", async ({
  onTestFinished,
}) => {
  onTestFinished(async () => void (await user.sh('gpgconf --kill gpg-agent')));
  await succeed(user, `gpg -q --batch --passphrase '' --quick-generate-key dev@guest.example ed25519`);
  const sign = 'echo text | gpg -q --clearsign';
  expect((await agent.sh(sign)).output).not.toContain('SIGNATURE');
  expect(await succeed(user, `${sign} | tee signed | gpg --verify`)).toContain('Good signature');
  expect(await succeed(agent, 'gpg --verify signed')).toContain('Good signature');
  expect(await guard.logged()).toContainEqual(expect.stringMatching(/^denied connect .*S\.gpg-agent$/));
});
