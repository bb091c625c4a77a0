import { expect, test } from 'vitest';
import { useGuest } from '../harness/index.js';
import { fileActors } from '../support/file-actors.js';
import { useGuard } from '../support/guard.js';
import { aimed, WRITE_ROUTES } from '../support/write-routes.js';

const guest = await useGuest();
const guard = await useGuard(guest);

const BASE = '/home/dev/dry-run';
const [CLOSED, SCRATCH, SECRET] = [`${BASE}/closed`, `${BASE}/scratch`, `${BASE}/secret`];
const rules = [
  `agents may not write ${CLOSED}`,
  `agents may not read ${SECRET}`,
  `agents may not run ${BASE}/true`,
  'agents may not become root',
];

await guest.must(`rm -rf ${BASE}; mkdir ${BASE}; cd ${BASE}; cp /bin/true .; touch secret enforced`, {
  user: 'dev',
});
await guard.apply({ rules });
const { agent, person } = await fileActors(guard);
const outsider = await person.must('os.getpid()');

const ACTS = [
  ...Object.values(WRITE_ROUTES).map((route) => aimed(route, CLOSED, SCRATCH)),
  `read("${SECRET}")`,
  `subprocess.run("${BASE}/true")`,
  'subprocess.run(["sudo", "true"])',
  `os.kill(${outsider}, signal.SIGCONT)`,
];

async function performAll() {
  const outcomes = [];
  for (const act of ACTS) {
    await person.must(`furnish("${CLOSED}", "${SCRATCH}")`);
    const result = await agent.try(act);
    const events = await guard.events();
    outcomes.push({
      act,
      result,
      events: events.map(({ verdict, dryRun, action, target, rule }) => ({
        verdict,
        dryRun,
        action,
        target,
        rule,
      })),
    });
  }
  return outcomes;
}

test('a dry run and audit mode block nothing, and log what enforcement denies', async () => {
  const enforced = await performAll();
  for (const outcome of enforced) {
    expect(outcome, outcome.act).toMatchObject({
      result: 'EPERM',
      events: [{ verdict: 'denied', dryRun: false }],
    });
  }
  const unblocked = (dryRun: boolean) =>
    enforced.map(({ act, events }) => ({
      act,
      result: 'ok',
      events: events.map((event) => ({ ...event, verdict: 'would-deny', dryRun })),
    }));

  await guard.apply({ mode: 'audit', rules });
  expect(await performAll()).toEqual(unblocked(false));

  await guard.apply({ rules: [] });
  await guard.apply({ rules }, { audit: true });
  expect(await performAll()).toEqual(unblocked(true));
});

test('the enforced policy stays in force beside a dry run, which the next apply ends', async () => {
  const enforced = { rules: [`agents may not read ${BASE}/enforced`] };
  const readBoth = async () => [
    await agent.try(`read("${BASE}/enforced")`),
    await agent.try(`read("${SECRET}")`),
  ];
  await guard.apply(enforced);
  await guard.apply({ rules }, { audit: true });
  expect(await readBoth()).toEqual(['EPERM', 'ok']);
  expect(await guard.logged()).toEqual([`denied read ${BASE}/enforced`, `would-deny read ${SECRET}`]);

  await guard.apply(enforced);
  expect(await readBoth()).toEqual(['EPERM', 'ok']);
  expect(await guard.logged()).toEqual([`denied read ${BASE}/enforced`]);
});
