/** Real system calls against the reference evaluator. DIFFERENTIAL_CASES and DIFFERENTIAL_SEED vary the run. */
import { afterAll, expect, test } from 'vitest';
import { policyOf } from '../../policy/support.js';
import { useGuest } from '../harness/index.js';
import type { Actor } from '../support/actor.js';
import { py, useGuard } from '../support/guard.js';
import { Dice } from './dice.js';
import { type Operation, type OperationKind, operationsOn } from './operations.js';
import { acceptable, type Oracle, oraclesFor } from './oracle.js';
import { People } from './people.js';
import { buildSmallestProgram } from './programs.js';
import { Tree } from './tree.js';
import { anyPolicy, LAYERS, ROLES, ROOTS, type Role, UNTAGGED } from './world.js';

const CASES = Number(process.env.DIFFERENTIAL_CASES ?? 5000);
const SEED = Number(process.env.DIFFERENTIAL_SEED ?? 1);
const POLICIES_PER_TREE = 2;
/** By each role under each policy: before its requests are answered, and after. A swap costs as much as thousands. */
const OPERATIONS = { before: 60, after: CASES > 20_000 ? 1200 : 200 };
const PLANTING: OperationKind[] = ['mkdir', 'mkdir', 'create', 'create', 'create'];

const guest = await useGuest();
const guard = await useGuard(guest);
const dice = new Dice(SEED);
const people = new People(guard, dice);
afterAll(async () => {
  await people.revokeAll();
  await guest.must(['rm', '-rf', ...ROOTS, ...LAYERS.map(({ file }) => file)]);
});

const tally: Record<string, { allowed: number; denied: number }> = {};
const totals = { cases: 0, undecided: 0, controls: 0, policies: 0, trees: 0 };
/** The cases whose verdict would be another without the layers or the approvals, or if none had expired. */
const decidedBy = { layers: 0, approvals: 0, expiry: 0 };
type Variants = Partial<Record<keyof typeof decidedBy, Oracle[]>>;

async function cast(role: Role, program: Buffer): Promise<Actor> {
  const actor = guard.untagged({ user: 'root' });
  const levels = role.lineage.map(({ ownHome, ...level }) => level);
  actor.neighbourhood = await actor.must(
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
  {
    kinds,
    variants = {},
    operations = 30,
  }: { kinds?: OperationKind[]; variants?: Variants; operations?: number },
) {
  const drawers = operationsOn(tree, dice);
  const choices = kinds ?? (Object.keys(drawers) as OperationKind[]);
  for (let left = operations; left > 0; ) {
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
      for (const [cause, others] of Object.entries(variants)) {
        const otherwise = acceptable(others.flatMap((oracle) => operation.denials(oracle)));
        if (otherwise.includes('ok') !== accepted.includes('ok')) decidedBy[cause as keyof Variants]++;
      }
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
  timeout: 600_000 + CASES * 30,
}, async () => {
  const started = Date.now();
  await guard.apply({ rules: [] });
  const program = await buildSmallestProgram();
  const actors = await Promise.all(ROLES.map((role) => cast(role, program)));
  const person = actors[ROLES.indexOf(UNTAGGED)] as Actor;
  const roots = [...new Set(ROOTS)];
  await guard.root.must('import operations');

  for (; totals.cases < CASES; totals.trees++) {
    if (totals.trees % 5 === 4)
      console.log(`${totals.cases} cases so far, in ${Math.round((Date.now() - started) / 1000)} s`);
    const tree = new Tree();
    for (const root of roots) tree.put(root, { kind: 'directory', mode: 0o755 });
    await person.must(`operations.clear(${py(roots)})`);
    await takeTurn(person, [], tree, {}, { kinds: PLANTING });
    await people.writeLayers();

    for (let swaps = 0; swaps < POLICIES_PER_TREE && totals.cases < CASES; swaps++, totals.policies++) {
      // `apply` would extend entries through these, which the evaluator knows nothing of.
      const links = [...tree.all('symlink'), ...tree.extraHardLinks()];
      await person.must(`operations.perform(${py(links.map((path) => ['unlink', path]))})`);
      for (const path of links) tree.take(path);

      const drawn = dice.draw(anyPolicy);
      // Layers only audit under a policy that enforces nothing.
      const source = {
        ...drawn,
        rules: [...drawn.rules, { rule: 'agents may not read /nowhere', id: 'idle' }],
      };
      await people.revokeAll();
      const [policy] = await Promise.all([policyOf(source), guard.apply(source)]);
      await people.settleLayers();
      const first = dice.below(ROLES.length);
      const inTurn = [...ROLES.keys()].map((turn) => (first + turn) % ROLES.length);
      const turnOf = (index: number, operations: number) => {
        const role = ROLES[index] as Role;
        const { layers, lasting: approvals, brief } = people;
        const variants = {
          layers: oraclesFor(policy, role, { approvals }),
          approvals: oraclesFor(policy, role, { layers }),
          expiry: oraclesFor(policy, role, { layers, approvals: [...approvals, ...brief] }),
        };
        const context = {
          policy: source,
          role,
          approvals,
          layers: layers.map(({ directory, policy }) => [
            directory,
            policy.rules.map(({ sentence, id }) => `${id}: ${sentence}`),
          ]),
        };
        return takeTurn(
          actors[index] as Actor,
          oraclesFor(policy, role, { layers, approvals }),
          tree,
          context,
          { variants, operations },
        );
      };
      for (const index of inTurn) await turnOf(index, OPERATIONS.before);
      for (const index of inTurn)
        await people.answer(ROLES[index] as Role, actors[index]?.neighbourhood as number);
      await people.afterExpiry(async () => {
        for (const index of inTurn) await turnOf(index, OPERATIONS.after);
      });
      const found = await person.must(`operations.survey(${py(roots)})`);
      expect(found, `the effects under ${JSON.stringify(source)}`).toEqual(tree.describe());
    }
  }

  const mix = Object.entries(tally).map(([kind, { allowed, denied }]) => `${kind} ${allowed}/${denied}`);
  console.log(
    `Seed ${SEED}: ${JSON.stringify({ ...totals, decidedBy })}\nAllowed/denied: ${mix.sort().join(', ')}`,
  );
  for (const kind of Object.keys(operationsOn(new Tree(), dice))) {
    const { allowed = 0, denied = 0 } = tally[kind] ?? {};
    expect(Math.min(allowed, denied), `the rarer verdict on "${kind}"`).toBeGreaterThan(CASES / 250);
  }
  for (const [cause, cases] of Object.entries(decidedBy))
    expect(cases, `the verdicts that ${cause} decided`).toBeGreaterThan(CASES / 1000);
  expect(totals.undecided).toBeLessThan(CASES / 20);
});
