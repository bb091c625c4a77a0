/** Real system calls against the reference evaluator. DIFFERENTIAL_CASES and DIFFERENTIAL_SEED vary the run. */
import { afterAll, expect, test } from 'vitest';
import { policyOf } from '../../policy/support.js';
import { useGuest } from '../harness/index.js';
import type { Actor } from '../support/actor.js';
import { py, useGuard } from '../support/guard.js';
import { Dice } from './dice.js';
import { type Operation, type OperationKind, operationsOn } from './operations.js';
import { acceptable, type Oracle, oraclesFor } from './oracle.js';
import { buildSmallestProgram } from './programs.js';
import { Tree } from './tree.js';
import { anyPolicy, ROLES, ROOTS, type Role, UNTAGGED } from './world.js';

const CASES = Number(process.env.DIFFERENTIAL_CASES ?? 5000);
const SEED = Number(process.env.DIFFERENTIAL_SEED ?? 1);
const POLICIES_PER_TREE = 4;
/** By each role under each policy. A swap costs as much as hundreds of operations. */
const OPERATIONS_PER_TURN = CASES > 20_000 ? 400 : 50;
const PLANTING: OperationKind[] = ['mkdir', 'mkdir', 'create', 'create', 'create'];

const guest = await useGuest();
const guard = await useGuard(guest);
afterAll(async () => void (await guest.must(['rm', '-rf', ...ROOTS])));

const dice = new Dice(SEED);
const tally: Record<string, { allowed: number; denied: number }> = {};
const totals = { cases: 0, undecided: 0, controls: 0, policies: 0, trees: 0 };

async function cast(role: Role, program: Buffer): Promise<Actor> {
  const actor = guard.untagged({ user: 'root' });
  const levels = role.lineage.map(({ ownHome, ...level }) => level);
  await actor.must(
    `import operations; operations.prepare("${program.toString('hex')}", ${role.uid}, ${py(levels)})`,
  );
  return actor;
}

function count(kind: string, accepted: string[]): void {
  if (accepted.includes('ok') && accepted.length > 1) return void totals.undecided++;
  tally[kind] ??= { allowed: 0, denied: 0 };
  tally[kind][accepted.includes('ok') ? 'allowed' : 'denied']++;
  totals.cases++;
}

/** Operations go in batches. One ends early where the tree depends on an outcome that may go either way. */
async function takeTurn(
  actor: Actor,
  oracles: Oracle[],
  tree: Tree,
  context: object,
  kinds?: OperationKind[],
) {
  const drawers = operationsOn(tree, dice);
  const choices = kinds ?? (Object.keys(drawers) as OperationKind[]);
  for (let left = kinds ? 30 : OPERATIONS_PER_TURN; left > 0; ) {
    const before = tree.describe();
    const batch: { call: Operation['call']; accepted: string[] }[] = [];
    let undecided: Operation | undefined;
    while (left > 0 && !undecided) {
      const kind = dice.pick(choices);
      const operation = drawers[kind]() ?? drawers[kind]() ?? drawers[kind]();
      if (!operation) continue;
      const accepted = acceptable(oracles.flatMap((oracle) => operation.denials(oracle)));
      batch.push({ call: operation.call, accepted });
      left--;
      if (oracles.length > 0) count(kind, accepted);
      else totals.controls++;
      if (!accepted.includes('ok')) continue;
      if (accepted.length > 1) undecided = operation;
      else operation.effect?.();
    }

    const results: string[] = await actor.must(`operations.perform(${py(batch.map(({ call }) => call))})`);
    const wrong = batch.findIndex(({ accepted }, index) => !accepted.includes(results[index] as string));
    if (wrong >= 0) {
      const steps = batch
        .slice(0, wrong + 1)
        .map(({ call }, index) => `${call.join(' ')}: ${results[index]}`);
      const whole = JSON.stringify({ seed: SEED, cases: CASES, ...context, tree: before, steps }, null, 1);
      throw new Error(
        `${steps.at(-1)}, but the evaluator says ${batch[wrong]?.accepted.join(' or ')}\n${whole}`,
      );
    }
    if (results.at(-1) === 'ok') undecided?.effect?.();
  }
}

test(`the kernel and the evaluator agree on ${CASES} operations`, {
  timeout: 300_000 + CASES * 10,
}, async () => {
  const started = Date.now();
  await guard.apply({ rules: [] });
  const program = await buildSmallestProgram();
  const actors = await Promise.all(ROLES.map((role) => cast(role, program)));
  const person = actors[ROLES.indexOf(UNTAGGED)] as Actor;
  const roots = [...new Set(ROOTS)];

  for (; totals.cases < CASES; totals.trees++) {
    if (totals.trees % 5 === 4)
      console.log(`${totals.cases} cases so far, in ${Math.round((Date.now() - started) / 1000)} s`);
    const tree = new Tree();
    for (const root of roots) tree.put(root, { kind: 'directory', mode: 0o755 });
    await person.must(`operations.clear(${py(roots)})`);
    await takeTurn(person, [], tree, {}, PLANTING);

    for (let swaps = 0; swaps < POLICIES_PER_TREE && totals.cases < CASES; swaps++, totals.policies++) {
      // `apply` would extend entries through these, which the evaluator knows nothing of.
      const links = [...tree.all('symlink'), ...tree.extraHardLinks()];
      await person.must(`operations.perform(${py(links.map((path) => ['unlink', path]))})`);
      for (const path of links) tree.take(path);

      const source = dice.draw(anyPolicy);
      const [policy] = await Promise.all([policyOf(source), guard.apply(source)]);
      const first = dice.below(ROLES.length);
      for (const turn of ROLES.keys()) {
        const index = (first + turn) % ROLES.length;
        const role = ROLES[index] as Role;
        await takeTurn(actors[index] as Actor, oraclesFor(policy, role), tree, { policy: source, role });
      }
      const found = await person.must(`operations.survey(${py(roots)})`);
      expect(found, `the effects under ${JSON.stringify(source)}`).toEqual(tree.describe());
    }
  }

  const mix = Object.entries(tally).map(([kind, { allowed, denied }]) => `${kind} ${allowed}/${denied}`);
  console.log(`Seed ${SEED}: ${JSON.stringify(totals)}\nAllowed/denied: ${mix.sort().join(', ')}`);
  for (const kind of Object.keys(operationsOn(new Tree(), dice))) {
    const { allowed = 0, denied = 0 } = tally[kind] ?? {};
    expect(Math.min(allowed, denied), `the rarer verdict on "${kind}"`).toBeGreaterThan(CASES / 250);
  }
  expect(totals.undecided).toBeLessThan(CASES / 20);
});
