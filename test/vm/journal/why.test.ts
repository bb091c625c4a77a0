import { afterAll, expect, test } from 'vitest';
import { useGuest } from '../harness/index.js';
import type { Actor } from '../support/actor.js';
import { useGuard } from '../support/guard.js';
import { now } from './support.js';

const guest = await useGuest();
const guard = await useGuard(guest);

const RULE = 'agents may not write /tmp/why*';
await guard.apply({ rules: [{ rule: RULE, because: 'It is a test.' }] });
afterAll(async () => void (await guest.must('rm -f /tmp/why* /tmp/unwritable')));
const since = await now(guest);

test.concurrent("`why` gives a grandchild's denial in a pipeline, and claims no ordinary error", async () => {
  const agent = await guard.agent();
  await guest.must('touch /tmp/unwritable');
  const { output } = await agent.sh(
    String.raw`(sh -c 'echo >"$0"' $'/tmp/why\e[2J\nRule: forged'; echo >/tmp/unwritable) 2>&1 | true; agentguard why`,
  );
  expect(output).toMatch(/^[ -~\n]+$/);
  expect(output).toContain(`Rule: ${RULE}\n  because: It is a test.\n`);
  expect(output).toContain(String.raw`denied: write "/tmp/why\x1b[2J\x0aRule: forged" (by dash`);
  expect(output).toContain('Retrying will not help');
  expect(output).not.toContain('unwritable');
});

test.concurrent('a caller is told of its own tree or user, and a hook of each denial once', async () => {
  const [one, other, theirs] = await Promise.all([
    guard.agent(),
    guard.agent(),
    guard.agent({ user: 'other' }),
  ]);
  for (const [name, agent] of Object.entries({ one, other, theirs }))
    await agent.try(`write("/tmp/why-${name}")`);
  const told = (actor: Actor, untold = 'False'): Promise<string[]> =>
    actor.must(
      `[it["target"][9:] for it in ask("why", since="${since}", untold=${untold})["items"] if "why-" in it["target"]]`,
    );
  expect(await told(one)).toEqual(['one']);
  expect(await told(guard.untagged())).toEqual(['one', 'other']);
  const { agents } = (await guard.untagged().must(`ask("why", since="${since}")`)).result;
  expect(agents).toContainEqual(expect.objectContaining({ neighbourhood: one.neighbourhood, user: 'dev' }));
  expect(agents).not.toContainEqual(expect.objectContaining({ user: 'other' }));
  expect(await told(guard.untagged(), 'True')).toEqual([]);
  expect([await told(one, 'True'), await told(one, 'True')]).toEqual([['one'], []]);
  await one.try('write("/tmp/why-again")');
  expect(await told(one, 'True')).toEqual(['again']);

  const record = JSON.stringify(await one.must(`ask("history", since="${since}")["items"]`));
  expect(record.match(/why-\w+/g)).toEqual(['why-one', 'why-again']);
});

test.concurrent('on a terminal `run` ends with a summary, and is still the command', async () => {
  const inside =
    'read children </proc/$$/task/$$/children; echo pid $$ children $children; echo >/tmp/why.run; kill -TERM $$';
  const shell = guest.spawn(
    `(echo pid $BASHPID; exec agentguard run --workspace /tmp -- bash -c '${inside}'); echo status $?; read`,
    { user: 'dev', terminal: { rows: 24, columns: 100 }, env: { TERM: 'xterm' } },
  );
  await guest.waitFor(() => shell.stdout.includes('agentguard log --neighbourhood'));
  shell.writeLine('');
  const { stdout } = await shell.wait();
  const [outer, inner] = stdout.match(/pid \d+/g) ?? [];
  expect(inner).toBe(outer);
  expect(stdout).toMatch(/children\r\n/);
  expect(stdout).toContain('status 143');
  expect(stdout).toContain(`agentguard denied 1 act:\r\n\r  ${RULE}\r\n\r    write /tmp/why.run`);
});
