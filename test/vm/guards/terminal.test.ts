import { expect, test } from 'vitest';
import { useGuest } from '../harness/index.js';
import { useGuard } from '../support/guard.js';

const guest = await useGuest();
const guard = await useGuard(guest);
await guard.apply({ rules: ['agents may not write outside the workspace'] });
// Linux 6.2 and later can turn TIOCSTI off for everyone, which would leave the test no control.
await guest.must('legacy=/proc/sys/dev/tty/legacy_tiocsti; if [ -e $legacy ]; then echo 1 >$legacy; fi');

const TYPIST = `
import fcntl, os, termios
for name in ("/dev/tty", os.ttyname(0)):
    open(name, "w").write("its own terminal\\n")
for key in b"typed\\n":
    fcntl.ioctl(0, termios.TIOCSTI, bytes([key]))`;

async function typeIntoShell(wrapper: string) {
  const shell = guest.spawn(
    `${wrapper} python3 -Sc '${TYPIST}'; read -rt 0 && read -r line; echo "read [$line]"`,
    {
      user: 'dev',
      terminal: { rows: 24, columns: 80 },
    },
  );
  return (await shell.wait()).stdout;
}

test('an agent uses its terminal, but cannot type into the shell that started it', async () => {
  const guarded = await typeIntoShell('agentguard run --');
  expect(guarded.match(/^its own terminal/gm)).toHaveLength(2);
  expect(guarded).toContain('read []');
  expect(await guard.logged()).toEqual([expect.stringMatching(/^denied terminal \/dev\/pts\/\d+$/)]);
  expect(await typeIntoShell('')).toContain('read [typed]');
});

test("an agent cannot open another's terminal", async () => {
  const person = guard.untagged();
  const agent = await guard.agent();
  const name = await person.must('os.ttyname(os.openpty()[1])');
  const open = (path: string) => `os.open(${path}, os.O_RDONLY | os.O_NOCTTY)`;
  expect(await agent.try(open(`"${name}"`))).toBe('EPERM');
  expect(await agent.try(open('os.ttyname(os.openpty()[1])'))).toBe('ok');
  expect(await person.try(open(`"${name}"`))).toBe('ok');
});
