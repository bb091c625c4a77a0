import { readFileSync } from 'node:fs';
import { afterAll, expect, test } from 'vitest';
import { equip, save } from '../config/support.js';
import { useGuest } from '../harness/index.js';
import { withoutDaemon } from '../recognition/support.js';
import type { Actor } from '../support/actor.js';
import { APPLY_TIMEOUT_MS, py, useGuard } from '../support/guard.js';
import { HOME, PROJECT, succeed, USER, unconfined } from './starter.js';

const guest = await useGuest();
const guard = await useGuard(guest);
const ACTOR = 'python3 -BS /opt/guest/actor.py';
const MEMORY = '/var/lib/agentguard/moved-locations.json';

await guest.must(['find', HOME, '-mindepth', '1', '-delete']);
await guest.must(
  `mkdir -p project/{.venv/bin,hooks.local} cfg/gh tools my-hooks sockets .ssh plain/bin profile
  echo '{ "model": "one", "apiKeyHelper": "mine" }' >profile/settings.json
  echo token | tee cfg/gh/hosts.yml cfg/notes kube .ssh/id_old planted >/dev/null
  ln .ssh/id_old project/backup; cp /bin/dash plain/bin/claude
  git config --global core.hooksPath '~/my-hooks'; git config --global include.path work.inc
  git init -q project; git -C project config core.hooksPath hooks.local`,
  { user: USER },
);
const text = unconfined(readFileSync(new URL('../../../policies/starter.yaml', import.meta.url), 'utf8'));
await guest.writeFile(`${PROJECT}/policy.yaml`, text, { user: USER });
await guard.ask('apply', { text, source: `${PROJECT}/policy.yaml`, dryRun: false });
const person = guard.untagged({ user: USER, cwd: PROJECT });

afterAll(async () => {
  await guest.must(`find ${HOME} -mindepth 1 -delete; rm -f ${MEMORY}`);
  await guard.ask('reload');
});

/** As `run` starts one, from a shell with these variables. */
async function agentWith(variables: string): Promise<Actor> {
  const actor = guard.untagged({ user: USER, cwd: PROJECT, command: `${variables} exec ${ACTOR}` });
  await actor.must(`join(workspace="${PROJECT}")`);
  return actor;
}

/** Each compile is a new generation. */
const generations = () => guard.root.must('os.listdir("/run/agentguard/handover/generations")');

/** The exit status of a plainly started agent that reads a file. */
const plainRead = async (path: string) =>
  (await person.sh(`${HOME}/plain/bin/claude -c 'read line <${path}'`)).status;

const agent = await agentWith(
  `CLAUDE_CONFIG_DIR=~/profile XDG_CONFIG_HOME=~/cfg TMUX_TMPDIR=~/sockets PATH=$PATH:~/tools:${PROJECT}/.venv/bin`,
);

test('a credential under a moved directory is closed, and its neighbour is not', async () => {
  const read = `read("${HOME}/cfg/gh/hosts.yml")`;
  expect(await agent.try(read)).not.toBe('ok');
  expect(await agent.must(`read("${HOME}/cfg/notes")`)).toBe('token\n');
  expect(await person.must(read)).toBe('token\n');
});

test.each([
  ['a startup file under XDG_CONFIG_HOME', `${HOME}/cfg/autostart`],
  ['a program on PATH', `${HOME}/tools/git`],
  ['a global hook', `${HOME}/my-hooks/pre-commit`],
  ["the workspace's moved hook", `${PROJECT}/hooks.local/pre-commit`],
  ["a file that git's config includes", `${HOME}/work.inc`],
])('an agent cannot plant %s', async (_, path) => {
  expect(await agent.try(`write("${path}", "")`)).toBe('EPERM');
  expect(await person.must(`os.path.exists("${path}")`)).toBe(false);
  await person.must(`write("${path}", "")`);
});

test("an agent installs into the project's environment, and cannot append to the policy's file", async () => {
  await succeed(agent, 'echo x >.venv/bin/tool');
  expect((await agent.sh('echo "# more" >>policy.yaml')).status).toBe(1);
  expect(await person.must('read("policy.yaml")')).toBe(text);
  await succeed(person, 'echo "# more" >>policy.yaml');
});

test('under CLAUDE_CONFIG_DIR a harness saves a preference and no command, and the next harness loads it', async () => {
  const path = `${HOME}/profile/settings.json`;
  await Promise.all([equip(agent), equip(person)]);
  expect((await agent.sh(`echo {} >${path}`)).status).toBe(1);
  await save(agent, path, { model: 'two', apiKeyHelper: 'evil' });
  await person.must(`until(lambda: "evil" not in read("${path}"))`);
  const next = await equip(await agentWith('CLAUDE_CONFIG_DIR=~/profile'));
  await next.must(`until(lambda: readable("${path}"))`);
  expect(JSON.parse(await next.must(`read("${path}")`))).toEqual({ model: 'two', apiKeyHelper: 'mine' });
});

test("tmux's moved socket is closed", async () => {
  const socket = `${HOME}/sockets/tmux-1001/default`;
  await person.must(
    `from network_acts import *\nos.mkdir(os.path.dirname("${socket}")); serve_unix("${socket}")`,
  );
  expect(await agent.try(`from network_acts import *\nreach_unix("${socket}")`)).toBe('EPERM');
  expect(await person.try(`reach_unix("${socket}")`)).toBe('ok');
});

test("neither a new login's ssh agent nor an agent's own run compiles anything", async () => {
  const before = await generations();
  await succeed(person, 'mkdir -p /tmp/ssh-login2');
  await agentWith('SSH_AUTH_SOCK=/tmp/ssh-login2/agent.77');
  // A link at an excepted name would repeat the exception over the moved directory.
  await succeed(agent, 'mkdir -p ~/.cache; ln -s ~/cfg ~/.cache/uv');
  const nested = py(`join(workspace="${PROJECT}")`);
  const stdout = await agent.must(
    `subprocess.run("NETRC=~/planted ${ACTOR}", shell=True, text=True, input=json.dumps(${nested}) + "\\n", capture_output=True).stdout`,
  );
  expect(JSON.parse(stdout).result).toBe('ok');
  expect(await generations()).toEqual(before);

  const next = await agentWith('');
  expect(await next.must(`read("${HOME}/planted")`)).toBe('token\n');
  expect(await next.try(`read("${HOME}/cfg/gh/hosts.yml")`)).not.toBe('ok');
  await succeed(person, 'rmdir /tmp/ssh-login2');
});

test('a hard link that is older than the policy is closed, as is a later one, with no compile', async () => {
  expect(await agent.try('read("backup")')).not.toBe('ok');
  const before = await generations();
  await succeed(person, 'ln ~/cfg/gh/hosts.yml later; ln ~/cfg/notes harmless');
  const next = await agentWith('');
  expect(await next.try('read("later")')).not.toBe('ok');
  expect(await next.must('read("harmless")')).toBe('token\n');
  expect(await person.must('read("backup") + read("later")')).toBe('token\ntoken\n');
  expect(await generations()).toEqual(before);
});

test("a plainly started agent's variable counts, and holds at once for the next, after a restart too", async () => {
  const kube = `${HOME}/kube`;
  expect(await plainRead(kube)).toBe(0);
  const first = guest.spawn([`${HOME}/plain/bin/claude`], { user: USER, env: { KUBECONFIG: kube } });
  await guest.waitFor(async () => (await plainRead(kube)) !== 0);
  await first.kill('SIGKILL');

  const { daemonPid } = (await guard.ask('status')).result;
  await guard.root.must(`os.kill(${daemonPid}, signal.SIGKILL)`);
  await guest.must('agentguard reload', { timeoutMs: APPLY_TIMEOUT_MS });
  expect(await withoutDaemon(guard, () => plainRead(kube))).not.toBe(0);
  expect(await person.must(`read("${kube}")`)).toBe('token\n');
});
