import { afterEach, expect, test } from 'vitest';
import type { Actor } from '../support/actor.js';
import { jsonLines } from '../support/command-line.js';
import { py } from '../support/guard.js';
import { ELSEWHERE, granted, HOME, PROJECT, USER_LAYER, useProjects } from './support.js';

const { guest, guard, person, agentIn, newest } = await useProjects();
const FIRM = `${HOME}/asking/firm`;
await guard.apply({
  lists: { allowlist: ['allowed.example'] },
  rules: ['agents must ask to connect outside allowlist', `agents may not write ${FIRM}`],
});
await person.sh(`mkdir -p ~/.config/agentguard ${PROJECT}/migrations; git init -q ${PROJECT}`);

const PROJECT_LAYER = `${PROJECT}/.agentguard.yaml`;
const MIGRATIONS = 'agents may not write ./migrations';
const MIGRATE = `write("${PROJECT}/migrations/1.sql")`;

const save = (by: Actor, file: string, layer: object | string) =>
  by.must(`write("${file}", ${py(typeof layer === 'string' ? layer : JSON.stringify(layer))})`);
const layers = async () => (await granted(person, 'layers', { workspace: PROJECT })).layers;
const until = (holds: () => Promise<unknown>) => guest.waitFor(holds, { timeoutMs: 120_000 });
async function trust(): Promise<void> {
  const { files } = await granted(person, 'layersWaiting', {
    path: PROJECT,
    workspace: PROJECT,
    andOwn: true,
  });
  await granted(person, 'layersTrust', { files: files.map(({ path, digest }) => ({ path, digest })) });
}

afterEach(async () => {
  await person.sh(`rm -f ${PROJECT_LAYER} ${USER_LAYER}`);
  await until(async () => (await layers()).length === 0);
});

test("a project's and a user's rules add to the machine's, each where it belongs", async () => {
  await save(person, PROJECT_LAYER, { rules: [MIGRATIONS, 'agents may not connect to allowed.example'] });
  await save(person, USER_LAYER, { rules: ['agents may not write ~/asking/elsewhere/mine'] });
  const [inside, abroad, stranger] = await Promise.all([
    agentIn(),
    agentIn(ELSEWHERE),
    agentIn(PROJECT, 'root'),
  ]);
  const mine = `write("${ELSEWHERE}/mine")`;

  expect(await inside.try(MIGRATE)).toBe('EPERM');
  expect(await inside.try(mine)).toBe('EPERM');
  expect(await inside.try(`write("${FIRM}")`)).toBe('EPERM');
  expect(await inside.try('reach("allowed.example", 80)')).not.toBe('ok');
  expect(await inside.try(`in_child(lambda: (join(workspace="${ELSEWHERE}"), ${MIGRATE}))`)).toBe('EPERM');
  expect(await abroad.try(mine)).toBe('EPERM');
  expect(await abroad.try('reach("allowed.example", 80)')).toBe('ok');
  expect(await abroad.try(MIGRATE)).toBe('ok');
  expect(await stranger.try(MIGRATE)).toBe('EPERM');
  expect(await stranger.try(mine)).toBe('ok');
  expect(await guard.events()).toContainEqual(
    expect.objectContaining({ rule: MIGRATIONS, detail: expect.stringContaining("project's layer") }),
  );

  const explained = await person.sh(`cd ${PROJECT}; agentguard explain write migrations/2.sql --json`);
  expect(jsonLines(explained.output)).toMatchObject([{ rules: [{ id: MIGRATIONS, layer: 'project' }] }]);
  expect(explained.status).toBe(1);
});

test("a project's `allow` waits for trust, a user's own does not, and neither lifts a firm rule", async () => {
  await save(person, PROJECT_LAYER, { allow: ['connect other.example:80', `write ${FIRM}`] });
  await save(person, USER_LAYER, { allow: ['connect github.com:80'] });
  const agent = await agentIn();
  await until(async () => (await agent.try('reach("github.com", 80)')) === 'ok');
  expect(await agent.try('reach("other.example", 80)')).toBe('no such name');

  const { output } = await person.sh(`cd ${PROJECT}; agentguard config trust --yes`);
  expect(output).toContain('allow: connect other.example:80');

  expect(await agent.try('reach("other.example", 80)')).toBe('ok');
  expect(await agent.try(`write("${FIRM}")`)).toBe('EPERM');
  expect(await (await agentIn(ELSEWHERE)).try('reach("other.example", 80)')).toBe('no such name');
});

test("an agent's edit loosens nothing until the person trusts it, and a person's edit holds at once", async () => {
  await save(person, PROJECT_LAYER, { rules: [MIGRATIONS] });
  const agent = await agentIn();
  await save(agent, PROJECT_LAYER, { rules: ['agents may not write ./docs'] });
  await until(async () => (await agent.try(`write("${PROJECT}/docs")`)) === 'EPERM');
  expect(await agent.try(MIGRATE)).toBe('EPERM');
  await agent.must(`os.unlink("${PROJECT_LAYER}")`);
  expect(await (await agentIn()).try(MIGRATE)).toBe('EPERM');
  const held = async () =>
    (await granted(person, 'requests')).requests.filter(({ action }) => action === 'trust');
  expect(await held()).toMatchObject([
    { target: PROJECT_LAYER, notes: expect.arrayContaining([expect.stringContaining(MIGRATIONS)]) },
  ]);

  await trust();
  expect(await agent.try(MIGRATE)).toBe('ok');
  expect(await held()).toEqual([]);

  await save(person, PROJECT_LAYER, { rules: ['agents must ask to write ./migrations'] });
  await until(async () => (await agent.try(MIGRATE)) === 'EPERM');
  const { id } = await newest(agent);
  await granted(person, 'allow', { id });
  expect(await agent.try(MIGRATE)).toBe('ok');
});

test('a broken file keeps its last good rules, and `run` names it', async () => {
  await save(person, PROJECT_LAYER, { rules: [MIGRATIONS] });
  await layers();
  await save(person, PROJECT_LAYER, 'rules: [agents may not wrte ./migrations]\n');
  await until(async () => (await layers())[0]?.problem);
  const { output } = await person.sh(`cd ${PROJECT}; agentguard run -- touch migrations/3.sql`);
  expect(output).toContain(`${PROJECT_LAYER} is broken, so its last good rules stay: line 1`);
  expect(output).toContain('Operation not permitted');
});
