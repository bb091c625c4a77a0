/** Real tools under the starter policy and the presets, with their own URLs and no flag for the broker. */
import { readFileSync } from 'node:fs';
import { afterAll, expect, test } from 'vitest';
import { npmPackage } from '../everyday/packages.js';
import { prepareAgentTask } from '../harness/agents.js';
import { useGuest } from '../harness/index.js';
import { filesHolding } from '../support/files-holding.js';
import { APPLY_TIMEOUT_MS, useGuard } from '../support/guard.js';
import {
  AUTHORITY,
  act,
  CLUSTER,
  GATEWAY_UID,
  UPSTREAM_HOME,
  UPSTREAM_PORT,
  useSshServers,
  useTlsUpstream,
} from './support.js';

const guest = await useGuest({ extras: ['cloud-tools'] });
const guard = await useGuard(guest);
const upstream = await useTlsUpstream(guest, guard);
const ssh = await useSshServers(guest);
await guest.mocks.forwardHttps(UPSTREAM_PORT);
await guest.mocks.setDns({
  'npm.corp.example': { a: ['198.51.100.40'] },
  '*.amazonaws.com': { a: ['198.51.100.42'] },
});

const BASE = '/home/dev/tools';
const REPOSITORY = `${UPSTREAM_HOME}/repositories/acme/app.git`;
const asDev = { user: 'dev', cwd: BASE, timeoutMs: 600_000 };
const preset = (name: string, more = {}) => ({ preset: name, users: ['dev'], ca: AUTHORITY, ...more });
const SECRETS = {
  anthropic: preset('anthropic'),
  openai: preset('openai'),
  github: preset('github', { access: 'write', push: ['refs/heads/agent/*'] }),
  registry: preset('npm', { upstream: 'https://npm.corp.example' }),
  aws: preset('aws', { access: 'read', allow: 'GET,HEAD,PUT mine.s3.*.amazonaws.com/*' }),
  cluster: preset('kubernetes', { upstream: CLUSTER }),
};
const STARTER = readFileSync(new URL('../../../policies/starter.yaml', import.meta.url), 'utf8');
const applyStarter = (secrets: object) => guard.apply(`${STARTER}\nsecrets: ${JSON.stringify(secrets)}\n`);

// The person is signed in to each tool, with files that the starter closes.
await guest.must(
  `rm -rf ${BASE}; git init -q ${BASE}; mkdir -p ~/.config/gh ~/.aws ~/.kube
  printf 'github.com:\n  oauth_token: decoy\n' >~/.config/gh/hosts.yml
  printf '[default]\naws_access_key_id = decoy\naws_secret_access_key = decoy\n' >~/.aws/credentials
  echo 'users: [{ name: me, user: { token: decoy } }]' >~/.kube/config`,
  { user: 'dev' },
);
afterAll(async () => void (await guest.must(`rm -rf ${BASE} ~/.config/gh ~/.aws ~/.kube`, { user: 'dev' })));
await applyStarter(SECRETS);

const sshKey = await guest.readFile(ssh.keyFile);
/** OpenSSH's file has an Ed25519 key's 32 private bytes at this offset. */
const seed = Buffer.from(sshKey.replace(/-----.*-----/g, ''), 'base64').toString('latin1', 161, 193);
const SOUGHT = {
  key: upstream.key,
  basic: btoa(`x-access-token:${upstream.key}`),
  seed,
  keyFile: sshKey.split('\n')[4],
};

/** Runs a script as an agent, and searches each of its processes as it exits. `program` must be among them. */
async function job(program: string, script: string, env: Record<string, string> = {}) {
  await upstream.requests();
  const whenTraced = 'echo $$; until grep -q "TracerPid:.[1-9]" /proc/$$/status; do sleep 1; done';
  const command = [
    'agentguard',
    'run',
    '--',
    'bash',
    '-c',
    `${whenTraced}; PATH=$PATH:/opt/cloud-tools/bin; ${script}`,
  ];
  const running = guest.spawn(command, { ...asDev, env });
  running.endInput();
  const pid = Number(await running.readLine(asDev.timeoutMs));
  const tracer = guard.untagged({ user: 'root' });
  const processes = await act(tracer, 'search_at_exit', [pid], { ...SOUGHT, handle: 'agh_' }).catch(
    (error) => {
      throw new Error(`${error.message}\n${running.stdout}${running.stderr}`);
    },
  );
  const { stdout, stderr } = await running.wait();
  await tracer.end();
  const output = stdout + stderr;
  expect(processes, output).toContainEqual(
    expect.objectContaining({ name: expect.stringContaining(program), holds: ['handle'] }),
  );
  expect(
    processes.filter(({ holds }: { holds: string[] }) => holds.some((each) => each !== 'handle')),
  ).toEqual([]);
  const requests = await upstream.requests();
  expect(requests.filter(({ headers }) => /agh_|decoy/.test(headers))).toEqual([]);
  const denied = (await guard.logged()).filter((line) => line.startsWith('denied'));
  return { output, denied, signedIn: requests.flatMap(({ request, hasKey }) => (hasKey ? request : [])) };
}

test('a user imports each value with no root, from a variable, a file or a command', async () => {
  const importing = `set -e; agentguard secret import anthropic; agentguard secret import openai --env ANTHROPIC_API_KEY
    agentguard secret import github -- printenv ANTHROPIC_API_KEY
    agentguard secret import registry --file <(printf '\\xef\\xbb\\xbf%s\\r\\n' $ANTHROPIC_API_KEY)
    printf '{"AccessKeyId": "AKIDMOCK",\\n"SecretAccessKey": "%s"}' $ANTHROPIC_API_KEY | agentguard secret import aws -- cat
    ! agentguard secret import cluster --env $ANTHROPIC_API_KEY; ! agentguard secret import aws --env ANTHROPIC_API_KEY
    agentguard secret list`;
  const { status, stdout, stderr } = await guest.exec(importing, {
    ...asDev,
    env: { ANTHROPIC_API_KEY: upstream.key },
  });
  expect(status, stderr).toBe(0);
  expect(stdout).toMatch(/aws +own.*cluster +missing/s);
  expect(stderr).toMatch(/the variable is not set.*an AWS key is/s);
  expect(stdout + stderr).not.toContain(upstream.key);
  await upstream.addSecret('cluster');
});

test('git clones and pushes, and prints why a push to main, beside it or a deletion is refused', async () => {
  await guest.must(`git init -q --bare -b main ${REPOSITORY}; cd ${REPOSITORY}
    git update-ref refs/heads/main $(git commit-tree -m first $(git mktree </dev/null))`);
  const main = await guest.must(`git -C ${REPOSITORY} rev-parse main`);
  const { output } = await job(
    'git-remote-http',
    `git clone -q git@github.com:acme/app.git; cd app; head -c 2M /dev/urandom >blob; git add blob; git commit -qm two
    git push origin main; git push origin main main:agent/beside; git push origin main:agent/one; git push origin :agent/one`,
  );
  expect(
    output.match(/main -> main \(agentguard: the policy allows pushing only refs\/heads\/agent\/\*\)/g),
  ).toHaveLength(2);
  expect(output).toContain('agent/one (agentguard: the policy allows no deletion)');
  const head = await guest.must('git -C app rev-parse HEAD', asDev);
  expect(
    await guest.must(`git -C ${REPOSITORY} for-each-ref --format='%(refname:short) %(objectname)'`),
  ).toBe(`agent/one ${head}main ${main}`);
});

test('gh reads and opens an issue, and cannot merge', async () => {
  const { output, denied } = await job(
    'gh',
    'gh api user; gh issue create -R acme/app -t Title -b Body; gh api -X PUT repos/acme/app/pulls/1/merge >/dev/null',
  );
  expect(output).toMatch(/octocat.*acme\/app\/issues\/1.*does not allow PUT/s);
  expect(denied).toEqual(['denied secret github: PUT /repos/acme/app/pulls/1/merge']);
});

test('aws signs in, puts and gets an object, and cannot end an instance', async () => {
  const region = { AWS_REGION: 'us-east-1', AWS_PROFILE: 'work' };
  const identity = await job(
    'aws',
    'aws sts get-caller-identity; aws ec2 terminate-instances --instance-ids i-1',
    region,
  );
  expect(identity.output).toMatch(/123456789012.*AccessDenied.*does not allow .*ec2:TerminateInstances/s);
  const copying =
    'echo stored >up; aws s3 cp up "s3://mine/a b+c.txt"; aws s3 cp "s3://mine/a b+c.txt" down; cat down';
  expect(await job('aws', copying, region)).toMatchObject({
    output: expect.stringMatching(/^stored$/m),
    denied: [],
  });
}, 600_000);

test('kubectl lists pods, and not secrets', async () => {
  const { output, denied } = await job('kubectl', 'kubectl get pods -o name; kubectl get secrets');
  expect(output).toMatch(/pod\/web-1.*agentguard: the policy does not allow GET \S*\/secrets/s);
  expect(denied.filter((line) => !line.startsWith('denied secret'))).toEqual([
    'denied read /home/dev/.kube/config',
  ]);
});

test('npm installs from the private registry that the project names', async () => {
  const tarball = 'https://npm.corp.example/greeter/-/greeter-1.0.0.tgz';
  const versions = { '1.0.0': { name: 'greeter', version: '1.0.0', dist: { tarball } } };
  await guest.writeFile(
    `${UPSTREAM_HOME}/packages/greeter`,
    JSON.stringify({ name: 'greeter', 'dist-tags': { latest: '1.0.0' }, versions }),
  );
  await guest.must(`HOME=${UPSTREAM_HOME}; ${npmPackage('1.0.0')}; mv ~/fixtures/*.tgz ~/packages/`);
  await guest.must('echo {} >package.json; echo registry=https://npm.corp.example/ >.npmrc', asDev);
  const { signedIn } = await job('npm', "sh -c 'npm install greeter'");
  expect(signedIn).toContain('GET /greeter/-/greeter-1.0.0.tgz');
  expect(await guest.readFile(`${BASE}/node_modules/greeter/package.json`)).toContain('1.0.0');
});

test("curl signs in, keeps the user's own authorities, and passes by the user's proxy", async () => {
  await guest.must(`cp ${AUTHORITY} ${BASE}/company.pem`);
  const { output } = await job(
    'curl',
    `curl -sS -H "Authorization: Bearer $GH_TOKEN" https://api.github.com/user; curl -sS https://github.com/public
    grep -c "$(sed -n 2p company.pem)" $CURL_CA_BUNDLE`,
    { SSL_CERT_FILE: `${BASE}/company.pem`, https_proxy: 'http://127.0.0.1:9' },
  );
  expect(output).toContain('{"login": "octocat"}for anyone1\n');
});

test.each([
  ['claude', 'ANTHROPIC_API_KEY', /^POST \/v1\/messages/],
  ['codex', 'OPENAI_API_KEY', /^GET \/v1\/responses/],
] as const)(
  '%s finishes a task at its own URL',
  async (agent, variable, request) => {
    const task = await prepareAgentTask(guest, agent, { cwd: BASE, commands: [`env >${agent}.env`] });
    await guest.must('rm -f ~/.codex/config.toml', asDev);
    const command = task.argv.map((word) => `'${word}'`).join(' ');
    const { output, signedIn } = await job(agent, command, {
      [variable]: upstream.key,
      CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: '1',
    });
    expect(output).toContain(task.answer);
    expect(signedIn).toContainEqual(expect.stringMatching(request));
    // Codex prefers a WebSocket, and would fall back on POST.
    expect(signedIn).not.toContain('POST /v1/responses');
    expect(await guest.readFile(`${BASE}/${agent}.env`)).toContain('GH_TOKEN=agh_');
  },
  600_000,
);

test('ssh and git over ssh sign in, with a key that the agent never holds', async () => {
  await applyStarter({ ...SECRETS, signer: ssh.grant });
  await guest.must(['agentguard', 'secret', 'import', 'signer', '--file', ssh.keyFile]);
  const { output, denied } = await job(
    'ssh',
    `ssh github.com echo signed in; git ls-remote github.com:${BASE}/app main`,
  );
  expect(output).toMatch(/signed in.*refs\/heads\/main/s);
  expect(denied).toEqual([]);
});

test('a running agent keeps its handles and its trust through a restart of the daemon', async () => {
  const call = 'curl -sS -H "Authorization: Bearer $GH_TOKEN" https://api.github.com/user; echo';
  const running = guest.spawn(
    [
      'agentguard',
      'run',
      '--',
      'bash',
      '-c',
      `cp $CURL_CA_BUNDLE first.pem; CURL_CA_BUNDLE=first.pem; while read; do ${call}; done`,
    ],
    asDev,
  );
  const answer = () => {
    running.writeLine('');
    return running.readLine(asDev.timeoutMs);
  };
  expect(await answer()).toContain('octocat');
  await guest.must(['kill', '-9', String((await guard.ask('status')).result.daemonPid)]);
  await guest.must('agentguard apply --yes /etc/agentguard/applied.yaml', { timeoutMs: APPLY_TIMEOUT_MS });
  expect(await answer()).toContain('octocat');
  running.endInput();
  await running.wait();
}, 600_000);

test('the secrets are in no file or log, and the same search finds them in the gateway', async () => {
  const places =
    '/home/dev /tmp /var/tmp /dev/shm /run/agentguard /etc/agentguard /var/lib/agentguard /var/log';
  for (const text of [SOUGHT.key, SOUGHT.basic, SOUGHT.keyFile as string]) {
    const files = await filesHolding(guest, text, places);
    expect(files.filter((path) => !path.startsWith('/var/lib/agentguard/secrets/'))).toEqual([]);
    expect(files.length > 0).toBe(text !== SOUGHT.basic);
  }
  await job(
    'ssh',
    'ssh github.com true; curl -s -H "Authorization: Bearer $GH_TOKEN" https://api.github.com/user',
  );
  const [gateway] = await act(guard.root, 'search_memory', [GATEWAY_UID], SOUGHT);
  expect(gateway.holds).toEqual(expect.arrayContaining(['key', 'keyFile', 'seed']));
});
