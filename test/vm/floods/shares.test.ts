/** One noisy neighbourhood cannot drown another's events. */
import { expect, test } from 'vitest';
import { useGuest } from '../harness/index.js';
import { useGuard } from '../support/guard.js';
import { CLOSED, denialsLogged, flooder, lostEvents, prepareFloods } from './support.js';

const guest = await useGuest();
const guard = await useGuard(guest);
await prepareFloods(guest, guard);
const [nested, quiet] = await Promise.all([flooder(guard.agent()), flooder(guard.agent())]);

test('more denials than the ring holds leave room for a neighbour, and for the one around it', async () => {
  // Long names fill the ring soonest: 700 of these are over 5 MB.
  const deep = 'for _ in range(30): os.makedirs("d" * 250, exist_ok=True); os.chdir("d" * 250)';
  await guard.root.must(`os.chdir("${CLOSED}")\n${deep}\nos.chmod(".", 0o777); os.chdir("/")`);
  await nested.must(`os.chdir("${CLOSED}")\nfor _ in range(30): os.chdir("d" * 250)`);
  // It joins now, and floods once the daemon is stopped.
  await nested.must(`go, ready = os.pipe(), os.pipe()
if (child := os.fork()) == 0:
  join("browser"); os.write(ready[1], b"x"); os.read(go[0], 1); os._exit(be_denied(".", 700) != 700)
os.read(ready[0], 1)`);
  const { daemonPid } = (await guard.ask('status')).result;
  const lostBefore = await lostEvents(guard);

  await guard.root.must(`os.kill(${daemonPid}, signal.SIGSTOP)`);
  try {
    expect(await nested.must('os.write(go[1], b"x"); os.waitpid(child, 0)[1]')).toBe(0);
    expect(await nested.try(`write("${CLOSED}/around")`)).toBe('EPERM');
    expect(await quiet.try(`write("${CLOSED}/single")`)).toBe('EPERM');
  } finally {
    await guard.root.must(`os.kill(${daemonPid}, signal.SIGCONT)`);
  }
  const targets = (await guard.events()).map(({ target }) => target);
  expect(targets.slice(-2)).toEqual([`${CLOSED}/around`, `${CLOSED}/single`]);
  expect(targets.length).toBeGreaterThan(100);
  expect((await denialsLogged(guard, nested)) + (await lostEvents(guard)) - lostBefore).toBe(701);
});
