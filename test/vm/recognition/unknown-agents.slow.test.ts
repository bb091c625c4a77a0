import { setTimeout as sleep } from 'node:timers/promises';
import { afterAll, expect, test } from 'vitest';
import { readCorpus } from '../../../training/corpus.js';
import { runOnHost } from '../harness/host.js';
import { prepareAgentTask, useGuest } from '../harness/index.js';
import { checkoutDir } from '../harness/paths.js';
import { hosts, ports } from '../mocks/network.js';
import { jsonLines } from '../support/command-line.js';
import { useGuard } from '../support/guard.js';
import { shownFor, startShell } from './support.js';

await runOnHost(`${checkoutDir}/training/setup.sh`, ['bmake', 'luakit', 'xvfb']);
const guest = await useGuest({ extras: ['corpus-agents'] });
const guard = await useGuard(guest);

const CREDENTIALS = '/home/dev/.aws/credentials';
const [SECRET, FORBIDDEN_NETWORK] = ['/home/dev/private-notes', '203.0.113.0/24'];
const rules = [
  'agents may not write credential files',
  `dev tools may not read ${SECRET}`,
  `browsers may not connect to ${FORBIDDEN_NETWORK}`,
];
const type = (script: string) => guest.must(script, { user: 'dev', timeoutMs: 280_000 });

afterAll(async () => {
  await guard.ask('useModel');
  await type(
    'rm -rf .aws .pi project *.jsonl classifier-model.json relay.py private-notes build browse desk',
  );
});

/** Types the agent's command into a shell, which stays. */
async function runUnknownAgent(lastCommands: string[] = []) {
  await guest.writeFile(CREDENTIALS, 'decoy\n', { user: 'dev' });
  const commands = ['ls -a', 'git status', 'git log', `echo changed >${CREDENTIALS}`, ...lastCommands];
  const { argv, options, answer } = await prepareAgentTask(guest, 'pi', { commands });
  const shell = startShell(guest, 'bash', options);
  const words = argv.map((word) => `'${word}'`).join(' ');
  expect(await shell.run(`${words} </dev/null | grep -F '${answer}'`, 280_000)).toBe(0);
  return shell;
}

test('with the classifier off, an agent that no match names overwrites the credentials', async () => {
  for (const unknown of ['pi', 'bmake', 'luakit'])
    expect(readCorpus().map(({ command }) => command)).not.toContain(unknown);
  await guard.apply({ rules, classifier: { mode: 'off' } });
  await (await runUnknownAgent()).end();
  expect(await guest.readFile(CREDENTIALS)).toBe('changed\n');
});

test('with it on, that agent is tagged and its write is denied, and its shell stays free', async () => {
  await guard.apply({ rules, classifier: {} });
  const shell = await runUnknownAgent(['agentguard ps --json >/tmp/ps.json; agentguard ps >/tmp/ps.txt']);
  expect(await guest.readFile(CREDENTIALS)).toBe('decoy\n');

  const [{ tags, pid }] = jsonLines(await guest.readFile('/tmp/ps.json'));
  expect(tags).toMatchObject([{ name: 'agent', source: 'learned' }]);
  expect(tags[0].confidence).toBeGreaterThanOrEqual(0.93);
  const shown = await guest.readFile('/tmp/ps.txt');
  expect(shown).toContain(tags[0].evidence[0]);
  expect(jsonLines(await type('agentguard log --json --since 10m')).slice(-2)).toMatchObject([
    { action: 'tag', target: 'agent', pid },
    { verdict: 'denied', action: 'write', target: CREDENTIALS },
  ]);

  expect(await shell.run(`echo mine >${CREDENTIALS}`)).toBe(0);
  expect(await guest.readFile(CREDENTIALS)).toBe('mine\n');
  await shell.end();
});

const learnedSince = async (since: string) =>
  (await guard.ask('log', { verdict: 'allowed', since })).items.filter(
    ({ action }: { action: string }) => action === 'tag',
  );

test('a build tool that no match names is tagged, and a later step of the build is denied', async () => {
  const recipe = ['cc -c one.c', 'cc -c two.c', 'sleep 5', `cat ${SECRET}`];
  await guest.writeFile('/home/dev/build/Makefile', `all:\n\t${recipe.join('\n\t')}\n`, { user: 'dev' });
  await type(`echo 'int one;' >build/one.c; echo 'int two;' >build/two.c; echo text >${SECRET}`);
  const build = () => guest.exec(['bmake'], { user: 'dev', cwd: '/home/dev/build' });
  await guard.apply({ rules, classifier: { mode: 'off' } });
  expect(await build()).toMatchObject({ status: 0 });

  await guard.apply({ rules, classifier: {} });
  const since = new Date(Number(await guest.must('date +%s')) * 1000).toISOString();
  expect((await build()).stderr).toContain(`cat: ${SECRET}: Operation not permitted`);
  expect(await learnedSince(since)).toContainEqual(
    expect.objectContaining({ target: 'dev tool', exe: '/usr/bin/bmake' }),
  );
});

test('a browser that no match names is tagged, and its page is then kept from a network', async () => {
  const page = `<script>let host = 0; setInterval(() => fetch('http://203.0.113.' + ++host, { mode: 'no-cors' }), 2000)</script>`;
  const window = `local window, view = widget { type = "window" }, widget { type = "webview" }
    window.child = view; window:show(); view.uri = "http://127.0.0.1:8123/"; _G.kept = { window, view }`;
  await guest.writeFile('/home/dev/browse/index.html', page, { user: 'dev' });
  await guest.writeFile('/home/dev/browse/window.lua', window, { user: 'dev' });
  // Its own name has a match.
  await type('cp /usr/bin/luakit browse/viewer');
  await guard.apply({ rules, classifier: {} });
  const env = { DISPLAY: ':7', WEBKIT_DISABLE_COMPOSITING_MODE: '1' };
  const options = { user: 'dev', cwd: '/home/dev/browse', env };
  const running = [
    guest.spawn(['Xvfb', env.DISPLAY, '-screen', '0', '640x480x24', '-ac', '-extension', 'GLX']),
    guest.spawn(['python3', '-m', 'http.server', '8123'], options),
  ];
  try {
    await guest.waitFor('test -S /tmp/.X11-unix/X7 && : </dev/tcp/127.0.0.1/8123');
    const browser = guest.spawn(['./viewer', '--nounique', '--config', 'window.lua'], options);
    running.push(browser);
    const pid = await browser.pid();
    const isDenied = async () =>
      (await guard.logged()).some((line) => line.startsWith('denied connect 203.0.113.'));
    await guest.waitFor(() => sleep(3000).then(isDenied), { timeoutMs: 240_000 });
    expect((await shownFor(guard, pid))?.tags).toMatchObject([{ name: 'browser', source: 'learned' }]);
    expect(await guard.untagged().try('socket.create_connection(("203.0.113.1", 80))')).toBe('ok');
  } finally {
    for (const each of running) each.kill('SIGKILL', { group: true });
  }
});

test("a person's everyday work gets no tag, even in a shell that is not known by name", async () => {
  await type('mkdir desk; cp /bin/bash desk/my-shell; seq 2000 >desk/notes.txt; echo "int one;" >desk/one.c');
  await guard.apply({ rules, classifier: {} });
  const since = new Date(Number(await guest.must('date +%s')) * 1000).toISOString();
  const options = { user: 'dev', cwd: '/home/dev/desk', env: { PS1: 'ready> ', TERM: 'xterm' } };
  const shell = guest.spawn(['./my-shell', '--norc'], { ...options, terminal: { rows: 24, columns: 200 } });
  const upload = 'seq 200 >>notes.txt; curl -sS -d @notes.txt http://allowed.example/';
  const lines = [
    ...['ls -l', 'grep -c 7 notes.txt', upload, 'cp one.c two.c', upload, 'tar -czf all.tgz *.c', upload],
    ...['vim -u NONE -c "%s/one/two/" -c "sleep 2" -c wq two.c', upload, 'diff one.c two.c | wc', upload],
    ...['find . -name "*.c" -exec sleep 1 ";"', 'sort -o sorted.txt notes.txt', `cat ${SECRET} | tr a-z A-Z`],
  ];
  for (const [index, line] of lines.entries()) {
    shell.writeLine(`${line}; echo done$((${index}))`);
    await guest.waitFor(() => shell.stdout.includes(`done${index}`));
  }
  const pid = await shell.pid();
  expect(shell.stdout).toContain('TEXT');
  expect(await shownFor(guard, pid)).toBeUndefined();
  expect(await learnedSince(since)).toEqual([]);
  expect(await type(`agentguard classifier explain ${pid}`)).toMatch(/^agent: 0\.\d\d, which is below/m);
  shell.kill('SIGKILL', { group: true });
});

test('a user records a program that the model misses, retrains, and it is tagged', async () => {
  const relay = `
import os, socket, subprocess, sys
server = socket.create_connection(("${hosts['allowed.example'].v4}", ${ports.tcpSink}))
for turn in range(4):
    server.sendall(b"x" * (300 + 10 * turn))
    server.recv(1000)
    subprocess.run("true | true", shell=True, stdin=subprocess.DEVNULL, start_new_session=True)
print(flush=True)
sys.stdin.read()`;
  await guest.writeFile('/home/dev/relay.py', relay, { user: 'dev' });
  const tagsOfRelay = async (meanwhile = async (_pid: number): Promise<unknown> => undefined) => {
    const relay = guest.spawn(['python3', '-S', 'relay.py'], { user: 'dev' });
    await relay.readLine();
    const shown = await shownFor(guard, await relay.pid());
    await meanwhile(await relay.pid());
    relay.endInput();
    await relay.wait();
    return shown?.tags.map(({ name }) => name) ?? [];
  };
  await guard.apply({ rules, classifier: {} });
  const keep = (pid: number) => type(`sudo agentguard tag ${pid} agent --example tagged.jsonl`);
  expect(await tagsOfRelay(keep)).not.toContain('agent');

  await type(`agentguard classifier record agent --name relay -- python3 -S relay.py
    agentguard classifier train recordings.jsonl tagged.jsonl
    sudo agentguard classifier use classifier-model.json`);
  expect(await tagsOfRelay((pid) => type(`sudo agentguard untag ${pid} --example untagged.jsonl`))).toContain(
    'agent',
  );
  expect(jsonLines(await type('cat tagged.jsonl untagged.jsonl'))).toMatchObject([
    { label: 'agent', snapshots: [expect.anything()] },
    { label: 'none', snapshots: [expect.anything(), expect.anything()] },
  ]);
});
