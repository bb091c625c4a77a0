import { describe, expect, test } from 'vitest';
import { useGuest } from '../harness/index.js';
import { fileActors } from '../support/file-actors.js';
import { useGuard } from '../support/guard.js';

const guest = await useGuest();
const guard = await useGuard(guest);

const BASE = '/home/dev/running';
const [CLOSED, OPEN] = [`${BASE}/closed`, `${BASE}/open`];
const LOADER = '/lib64/ld-linux-x86-64.so.2';

await guest.must(
  `rm -rf ${BASE}; for dir in ${CLOSED} ${OPEN}; do
    mkdir -p $dir; cp /bin/echo $dir; ln -s $dir/echo $dir-link
    printf '#!/bin/sh\\necho $1\\n' >$dir/script; printf '#!%s\\n' $dir/echo >$dir-interpreted
    chmod +x $dir/script $dir-interpreted
  done`,
  { user: 'dev' },
);
await guard.apply({
  tags: { builder: {} },
  lists: { tools: ['/usr/bin', '/usr/lib/*/{ld-linux-*,libc.so.6}', OPEN, `${OPEN}-interpreted`] },
  rules: [`agents may not run ${CLOSED}`, 'builders may not run outside tools'],
});
const { agent, person } = await fileActors(guard);
const builder = await guard.agent({ tag: 'builder' });
await builder.must('from file_acts import *');

const ran = (argv: string, options = '') =>
  `subprocess.run([${argv}, "ran"], capture_output=True, text=True${options}).stdout`;

describe.each([
  ['a rule that lists it', agent],
  ['an `outside` rule', builder],
])('under %s', (_, actor) => {
  test.each([
    ['exec', ran('"DIR/echo"')],
    ['a symlink', ran('"DIR-link"')],
    ['a descriptor', ran('"/proc/self/fd/%d" % (it := os.open("DIR/echo", os.O_PATH))', ', pass_fds=[it]')],
    ['a script', ran('"DIR/script"')],
    ["a script's first line", ran('"DIR-interpreted"')],
    ['the loader', ran(`"${LOADER}", "DIR/echo"`)],
    ['a hard link', `os.link("DIR/echo", it := "${OPEN}/%d" % time.time_ns()); ${ran('it')}`],
  ])('a program does not run through %s', async (_, route) => {
    const output = (who: typeof actor, directory: string) =>
      who.must(route.replaceAll('DIR', directory)).catch((error) => error.message.split(': ').at(-1));
    await guard.events();
    expect(['', 'EPERM']).toContain(await output(actor, CLOSED));
    expect(await guard.events()).toContainEqual(
      expect.objectContaining({ verdict: 'denied', rule: expect.stringContaining('may not run') }),
    );
    expect(await output(actor, OPEN)).toContain('ran');
    expect(await output(person, CLOSED)).toContain('ran');
  });

  test('a JIT compiler still gets executable memory', async () => {
    expect(await actor.try('import mmap; mmap.mmap(-1, 4096, mmap.MAP_PRIVATE, 7).close()')).toBe('ok');
  });

  test('nothing runs from memory', async () => {
    const copy = `in_memory("${CLOSED}/echo")`;
    for (const route of [ran(copy, ', close_fds=False'), ran(`"${LOADER}", ${copy}`, ', close_fds=False')]) {
      expect(await actor.must(route).catch(() => '')).toBe('');
      expect(await guard.events()).toMatchObject([
        { action: 'run', detail: 'the program has no name on the host' },
      ]);
      expect(await person.must(route)).toBe('ran\n');
    }
  });
});

test.each(['True', 'False'])('a listed program cannot be mapped as code (at once: %s)', async (atOnce) => {
  expect(await agent.try(`map_as_code("${CLOSED}/echo", ${atOnce})`)).toBe('EPERM');
  expect(await agent.try(`map_as_code("${OPEN}/echo", ${atOnce})`)).toBe('ok');
  expect(await person.try(`map_as_code("${CLOSED}/echo", ${atOnce})`)).toBe('ok');
});

test('an `outside` list need not name the libraries of its programs', async () => {
  expect(await builder.must('bash("ls -d /")')).toBe('/\n');
});

test('the stated limits: a copy runs, and so does a script that is handed to its interpreter', async () => {
  expect(await agent.must(`shutil.copy("${CLOSED}/echo", "${OPEN}/copy"); ${ran(`"${OPEN}/copy"`)}`)).toBe(
    'ran\n',
  );
  expect(await agent.must(ran(`"sh", "${CLOSED}/script"`))).toBe('ran\n');
});
