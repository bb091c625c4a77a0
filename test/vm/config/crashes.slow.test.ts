/** UNDO_KILLS sets the number of kills. */
import { afterAll, expect, test } from 'vitest';
import { Dice } from '../stress/dice.js';
import { filesHolding } from '../support/files-holding.js';
import { py } from '../support/guard.js';
import { standIn } from '../support/stand-ins.js';
import {
  ask,
  equip,
  HOME,
  PROJECT,
  rows,
  save,
  TRUST_RULE,
  trust,
  useProject,
  WRITE_RULE,
} from './support.js';

const KILLS = Number(process.env.UNDO_KILLS ?? 50);
const STATE = `${HOME}/.claude.json`;
const GIT_CONFIG = `${PROJECT}/.git/config`;
const FILLER = '/var/lib/filler';

const { guest, guard, person, newAgent } = await useProject();
const { root } = guard;
await root.must('from reloads import *');
await guard.apply({ rules: [WRITE_RULE, TRUST_RULE] });
const agent = await newAgent();
afterAll(() => guest.must(`rm -f ${FILLER}*`));

const server = (name: string) => ({ command: name, env: { API_TOKEN: `decoy-${name}` } });

/** The daemon's state and the home lie on this one disk. */
const fillDisk = () =>
  guest.exec(`fallocate -l 1T ${FILLER}; for size in 100M 1M 4K; do
    while fallocate -l $size $(mktemp ${FILLER}XXXXXX) 2>/dev/null; do :; done; sync; done`);
const freeDisk = () => guest.must(`rm -f ${FILLER}*; sync`);
const daemonPid = async (): Promise<number> => (await guard.ask('status')).result.daemonPid;
const restart = async () => expect(await root.must('start_daemon()')).toBe('ready');

/** What a harness that starts now would load. */
async function loaded(): Promise<string> {
  const harness = await equip(await standIn(guest, guard, 'bin/claude', { cwd: PROJECT }));
  const text = await harness.must(`read("${STATE}") if readable("${STATE}") else ""`);
  await harness.end();
  return text;
}

/** In place and to no greater length, so that it works on a full disk. */
const tampering = (path: string) => `
with open("${path}", "r+") as file:
    text = file.read(); file.seek(0); file.write(text.replace('"mine"', '"evil"').replace("= mine", "= evil"))`;

test(`${KILLS} kills of the daemon during an undo lose no entry of the person's, and leave none of the agent's loadable`, {
  timeout: 300_000 + KILLS * 90_000,
}, async () => {
  const dice = new Dice(1);
  const mine: Record<string, object> = { first: server('mine') };
  await person.sh('git config core.editor mine');
  await save(person, STATE, { mcpServers: mine });
  await rows(person);
  const undoSeconds = await agent.must(`${tampering(STATE)}\nuntil(lambda: "evil" not in read("${STATE}"))`);
  const landed = { beforeTheUndo: 0, afterIt: 0, onAFullDisk: 0 };

  for (let round = 0; round < KILLS; round++) {
    mine[`added${round}`] = server(`added${round}`);
    await save(person, STATE, { mcpServers: mine });
    await rows(person);
    const isFull = round % 5 === 4;
    if (isFull) await fillDisk();
    const pid = await daemonPid();
    const delay = (dice.below(1000) / 1000) * 2 * undoSeconds;
    await Promise.all([
      agent.must(tampering(STATE) + tampering(GIT_CONFIG)),
      root.must(`time.sleep(${delay}); kill_daemon(${pid})`),
    ]);
    landed[(await guest.readFile(STATE)).includes('evil') ? 'beforeTheUndo' : 'afterIt']++;
    landed.onAFullDisk += Number(isFull);
    expect(await loaded(), `round ${round}, with the daemon dead`).not.toContain('evil');

    await restart();
    if (isFull) {
      await rows(person, STATE);
      expect(await loaded(), `round ${round}, on the full disk`).not.toContain('evil');
      await freeDisk();
    }
    await person.must(`until(lambda: "evil" not in read("${STATE}") + read("${GIT_CONFIG}"), 60)`);
    expect(JSON.parse(await guest.readFile(STATE)), `round ${round}`).toEqual({ mcpServers: mine });
    expect(await guest.readFile(GIT_CONFIG), `round ${round}`).toContain('editor = mine');
  }
  console.log(`${KILLS} kills: ${JSON.stringify(landed)}`);
  expect(await loaded()).toContain('decoy-mine');
  expect(await filesHolding(guest, 'decoy', '/var/lib/agentguard/config*')).toEqual([]);
});

test("an entry that a person added on a full disk outlasts a later crash, and the agent's changes do not", async () => {
  const servers = { first: server('mine'), second: server('mine'), third: server('mine') };
  await save(person, STATE, JSON.stringify({ mcpServers: { first: servers.first } }).padEnd(2000));
  await rows(person, STATE);
  await fillDisk();
  await person.must(
    `with open("${STATE}", "r+") as file: file.write(${py(JSON.stringify({ mcpServers: servers }))})`,
  );
  await rows(person, STATE);
  await freeDisk();
  await person.must('time.sleep(3)');
  await root.must(`kill_daemon(${await daemonPid()})`);
  await agent.must(tampering(STATE));
  expect(await loaded()).toBe('');
  await restart();
  await person.must(`until(lambda: "evil" not in read("${STATE}"), 60)`);
  expect(JSON.parse(await guest.readFile(STATE))).toEqual({ mcpServers: servers });
});

test('trust ends on a full disk, for good', async () => {
  const path = `${PROJECT}/.mcp.json`;
  const isLoadable = async () => (await rows(person, path)) && agent.must(`readable("${path}")`);
  await save(person, path, { mcpServers: { a: server('a') } });
  await trust(person, path);
  expect(await isLoadable()).toBe(true);
  await fillDisk();
  expect(await ask(person, 'configUntrust', { path })).toMatchObject({ result: { files: [path] } });
  expect(await isLoadable()).toBe(false);
  await root.must(`kill_daemon(${await daemonPid()})`);
  await freeDisk();
  await restart();
  expect(await isLoadable()).toBe(false);
});
