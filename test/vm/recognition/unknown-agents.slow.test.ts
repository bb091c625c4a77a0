import { afterAll, expect, test } from 'vitest';
import { readCorpus } from '../../../src/features/classifier/training/corpus.js';
import { prepareAgentTask, useGuest } from '../harness/index.js';
import { hosts, ports } from '../mocks/network.js';
import { jsonLines } from '../support/command-line.js';
import { useGuard } from '../support/guard.js';
import { shownFor, startShell } from './support.js';

const guest = await useGuest({ extras: ['corpus-agents'] });
const guard = await useGuard(guest);

const CREDENTIALS = '/home/dev/.aws/credentials';
const rules = ['agents may not write credential files'];
const type = (script: string) => guest.must(script, { user: 'dev', timeoutMs: 280_000 });

afterAll(async () => {
  await guard.ask('useModel');
  await type('rm -rf .aws .pi project recordings.jsonl classifier-model.json relay.py');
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
  expect(readCorpus().map(({ command }) => command)).not.toContain('pi');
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
  expect(tags[0].confidence).toBeGreaterThanOrEqual(0.9);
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
  const tagsOfRelay = async (): Promise<string[]> => {
    const relay = guest.spawn(['python3', '-S', 'relay.py'], { user: 'dev' });
    await relay.readLine();
    const shown = await shownFor(guard, await relay.pid());
    relay.endInput();
    await relay.wait();
    return shown?.tags.map(({ name }) => name) ?? [];
  };
  await guard.apply({ rules, classifier: {} });
  expect(await tagsOfRelay()).not.toContain('agent');

  await type(`for run in 1 2 3; do agentguard classifier record agent --name relay -- python3 -S relay.py; done
    agentguard classifier train recordings.jsonl
    sudo agentguard classifier use classifier-model.json`);
  expect(await tagsOfRelay()).toContain('agent');
});
