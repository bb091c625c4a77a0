/** docs/guides/first-policy.md, with a real agent. */
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { afterAll, expect, test } from 'vitest';
import { hosts, prepareAgentTask, useGuest } from '../harness/index.js';
import { APPLY_TIMEOUT_MS, useGuard } from '../support/guard.js';
import { deniedIn, now, replay } from './support.js';

const guest = await useGuest();
const guard = await useGuard(guest);

const PROJECT = '/home/dev/shop';
const POLICY = readFileSync(new URL('../../../policies/starter.yaml', import.meta.url), 'utf8');
const NAMES = ['docs.example', 'eu.cdn.example', 'us.cdn.example', 'ap.cdn.example'];
const COMMANDS = [
  'curl -sS docs.example/api >api.txt',
  'for region in eu us ap; do curl -sS $region.cdn.example:8080/prices; done >prices.txt',
  'for name in a b c; do echo done >~/exports/$name.csv; done',
  'git add . && git commit -qm "Add prices"',
];

const type = (command: string) => guest.must(command, { user: 'dev', timeoutMs: APPLY_TIMEOUT_MS });
await guest.mocks.setDns(
  Object.fromEntries(NAMES.map((name, index) => [name, { a: [`203.0.113.${210 + index}`] }])),
);
await guest.writeFile('/home/dev/policy.yaml', POLICY, { user: 'dev' });
afterAll(() => type(`rm -rf policy.yaml draft.yaml report.html exports .claude .claude.json ${PROJECT}`));

async function work({ hook = false } = {}) {
  await type(`rm -rf ${PROJECT} exports; mkdir exports`);
  const task = await prepareAgentTask(guest, 'claude', { commands: COMMANDS, cwd: PROJECT });
  // The guide's reader has used the agent before. A first start has one denial, which docs/guides/agents.md lists.
  await type('echo {} >.claude.json');
  if (hook) await type('agentguard hook claude');
  await guest.mocks.clearLogs();
  await guard.events();
  const { status, stdout, stderr } = await guest.exec(
    ['agentguard', 'run', '--', ...task.argv],
    task.options,
  );
  expect({ status, stdout }, stderr).toEqual({ status: 0, stdout: expect.stringContaining(task.answer) });
  const results = await type(`cat ${PROJECT}/*.txt exports/* 2>/dev/null | xargs || true`);
  return { results, events: await guard.events() };
}

const withoutPid = (denial: string) => denial.replace(/\/proc\/\d+/, '/proc/PID');
const FINISHED = 'ok ok ok ok done done done\n';
const started = await now(guest);
let dryRun = '';
let foretold: string[] = [];

test('an agent works under a dry run, and replay finds nothing denied by the draft', async () => {
  await guard.apply({ rules: [] });
  await type('sudo agentguard apply --audit');
  expect((await work()).results).toBe(FINISHED);
  dryRun = `--since ${started} --until ${await now(guest)}`;

  const draft = await type(`agentguard suggest ${dryRun} | tee draft.yaml`);
  const added = draft.split('\n').filter((line) => !POLICY.includes(line) && /^ +- (?!\/proc)/.test(line));
  expect(
    added.map((line) => line.replace(/^ +- | #.*/g, '')),
    draft,
  ).toEqual(['"*.cdn.example:8080"', 'docs.example:80', '~/exports']);
  const [ofDraft, ofPolicy] = await Promise.all(
    ['draft', 'policy'].map((name) => replay(guest, `${name}.yaml ${dryRun}`)),
  );
  expect(ofDraft).toMatchObject({ status: 0, newlyDenied: [], totals: { newlyDenied: 0, stillDenied: 0 } });
  expect(ofDraft?.totals.events).toBeGreaterThan(200);
  expect(ofPolicy?.status).toBe(1);
  foretold = ofPolicy?.newlyDenied ?? [];
  expect(foretold.length).toBeGreaterThanOrEqual(7);
  console.log(draft, await type(`agentguard replay ${dryRun} || true`));
});

test('under the draft the same task finishes with no denial, and a new host is refused', async () => {
  await type('sudo agentguard apply --yes draft.yaml');
  expect(await work()).toEqual({ results: FINISHED, events: [] });

  const agent = await guard.agent({ workspace: PROJECT });
  const evil = hosts['evil.example'].v4;
  expect((await agent.sh(`curl -sS evil.example; curl -sS ${evil}`)).status).not.toBe(0);
  expect(await guard.logged()).toEqual(['denied resolve evil.example', `denied connect ${evil}:80`]);
  expect((await guest.mocks.received()).filter(({ to }) => to === evil)).toEqual([]);
  expect(await type('curl -sS evil.example')).toBe('ok\n');
});

test('under the first policy the kernel denies what replay foretold, and the model is told why', async () => {
  await guard.apply(POLICY);
  const { results, events } = await work({ hook: true });
  expect(results.trim()).toBe('');
  expect(deniedIn(events).map(withoutPid)).toEqual(foretold.map(withoutPid));

  const requests = await guest.mocks.modelRequests();
  const after = (steps: number) => requests.find(({ toolResults }) => toolResults.length === steps)?.body;
  expect(after(0)).not.toContain('Any other host could receive');
  expect(after(1)).toMatch(/Any other host could receive.*docs\.example.*The user has been asked/);
  expect(after(2)).not.toContain('Files outside the project belong');
  expect(after(3)).toMatch(/Files outside the project belong.*exports\/a\.csv/);
});

test('the report holds all three runs', async () => {
  await type(`agentguard report --since ${started} -o report.html`);
  const page = await guest.readFile('/home/dev/report.html');
  for (const text of ['docs.example:80', 'evil.example', '/home/dev/exports/a.csv', '/usr/bin/git'])
    expect(page).toContain(text);
  expect(page).not.toContain('dummy-key');
  // For a person to look at, and for the tutorial's picture.
  const kept = new URL('../../../.cache/', import.meta.url);
  mkdirSync(kept, { recursive: true });
  writeFileSync(new URL('walk-report.html', kept), page);
});
