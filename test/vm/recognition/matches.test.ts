import { beforeAll, describe, expect, test } from 'vitest';
import { useGuest } from '../harness/index.js';
import { buildProgram } from '../stress/programs.js';
import { useGuard } from '../support/guard.js';
import { shownFor, startShell, statusOf, withoutDaemon } from './support.js';

const guest = await useGuest();
const guard = await useGuard(guest);
const person = guard.untagged();

const BASE = '/home/dev/matches';
const SECRET = `${BASE}/secret`;
const [FREE, BOUND] = [0, 1];
const SHELL = `${BASE}/bin/claude`;

const policy = (rules: unknown[] = []) => ({
  tags: {
    agent: {
      match: [
        `${BASE}/tools/helper*`,
        `${BASE}/by-link`,
        '**/site-packages/acme',
        { exe: `${BASE}/tools/for-other`, user: 'other' },
        { exe: `${BASE}/tools/in-group`, cgroup: '/jobs/*' },
        { exe: '**/bin/dash', script: `${BASE}/tools/dash-only` },
        // More than one group of matches holds.
        ...Array.from({ length: 70 }, (_, index) => ({ exe: `/many/${index}`, script: '/many' })),
      ],
    },
    'ci job': { match: [`${BASE}/tools/runner`] },
  },
  rules: [`agents and ci jobs may not read ${SECRET}`, ...rules],
});

beforeAll(async () => {
  await guest.must(
    `rm -rf ${BASE}; chmod 755 /home/dev; mkdir -p /sys/fs/cgroup/jobs/one /sys/fs/cgroup/elsewhere`,
  );
  const probe = await buildProgram('../recognition/first-call', '-nostdlib', `-DSECRET="${SECRET}"`);
  await guest.writeFile(`${BASE}/probe`, probe, { user: 'dev', mode: 0o755 });
  await guest.must(
    `mkdir -p bin tools lib/acme node_modules/{.bin,@google/gemini-cli} project/{.git,src} plain go/bin
    echo secret >secret; echo ref >project/.git/HEAD
    for name in tools/{helper,for-other,in-group,runner,target} bin/goose go/bin/goose; do cp probe $name; done
    ln -s tools/target by-link; ln -s tools/helper other-name; cp /bin/dash ${SHELL}
    for name in helper.sh dash-only free.sh; do printf '#!/bin/sh\\nread line <${SECRET} || exit 1\\n' >tools/$name; done
    printf '#!/usr/bin/env bash\\nread line <${SECRET}\\n' >node_modules/@google/gemini-cli/cli
    ln -s ../@google/gemini-cli/cli node_modules/.bin/gemini
    echo 'open("${SECRET}")' | tee tools/{helper,free}.py lib/acme/{__main__,main}.py lib/free.py
    echo 'require("fs").readFileSync("${SECRET}")' >node_modules/@google/gemini-cli/index.js; : >empty.js
    printf 'not a program' >tools/helper.txt
    chmod -R +x tools node_modules`,
    { user: 'dev', cwd: BASE },
  );
  await guard.apply(policy());
});

describe('with the daemon stopped', () => {
  const cases: [string, number, string[], string?][] = [
    ['an unknown program', FREE, ['./probe']],
    ['a program, at its first system call', BOUND, ['tools/helper']],
    ['a built-in match', BOUND, ['bin/goose']],
    ["a built-in match's exception", FREE, ['go/bin/goose']],
    ["a policy's own tag", BOUND, ['tools/runner']],
    ['a program under another name', BOUND, ['./other-name']],
    ['a match that is a symbolic link', BOUND, ['tools/target']],
    ['a script', BOUND, ['tools/helper.sh']],
    ['an unknown script', FREE, ['tools/free.sh']],
    ['a script through env and a link, as npx starts it', BOUND, ['node_modules/.bin/gemini']],
    ["a shell's argument", BOUND, ['sh', '-e', 'tools/helper.sh']],
    ['an argument with dots', BOUND, ['sh', './..//plain/../tools/./helper.sh'], 'bin'],
    ["a script's own argument", FREE, ['sh', 'tools/free.sh', 'tools/helper.sh']],
    ['a command string', FREE, ['sh', '-c', `./probe # ${BASE}/tools/helper`]],
    ['the argument of what is no interpreter', FREE, ['./probe', 'tools/helper.sh']],
    ['python SCRIPT', BOUND, ['python3', '-BS', '-W', 'ignore', `${BASE}/tools/helper.py`]],
    ['python -m', BOUND, ['python3', '-BSm', 'acme'], 'lib'],
    ['python -m with a dot', BOUND, ['python3', '-BS', '-macme.main'], 'lib'],
    ['another module', FREE, ['python3', '-BS', '-m', 'free'], 'lib'],
    ['node SCRIPT', BOUND, ['node', '--require', './empty.js', 'node_modules/@google/gemini-cli/index.js']],
    ['a program and a script together', BOUND, ['dash', 'tools/dash-only']],
    ['that script under another program', FREE, ['bash', 'tools/dash-only']],
    ["another user's match", FREE, ['tools/for-other']],
    ['that user', BOUND, ['sudo', '-u', 'other', 'tools/for-other']],
    [
      'a cgroup',
      BOUND,
      ['sudo', 'sh', '-c', 'echo $$ >/sys/fs/cgroup/jobs/one/cgroup.procs; tools/in-group'],
    ],
    [
      'another cgroup',
      FREE,
      ['sudo', 'sh', '-c', 'echo $$ >/sys/fs/cgroup/elsewhere/cgroup.procs; tools/in-group'],
    ],
  ];

  test('the kernel binds what matches, and nothing else', async () => {
    const outcomes = await withoutDaemon(guard, async () => {
      const seen = [];
      for (const [name, , argv, cwd = ''] of cases)
        seen.push([name, await person.must(statusOf(argv, `${BASE}/${cwd}`))]);
      return seen;
    });
    expect(outcomes).toEqual(cases.map(([name, expected]) => [name, expected]));

    // An event waits until its user's facts have been read, so another user's may be stored first.
    const events = (await guard.events()).sort((one, other) => one.time.localeCompare(other.time));
    expect(events.map(({ target }) => target)).toEqual(cases.flatMap(([, bound]) => (bound ? SECRET : [])));
    expect(events[0]).toMatchObject({ exe: `${BASE}/tools/helper`, tags: ['agent'], uid: 1000 });
    expect(await person.must(`read("${SECRET}")`)).toBe('secret\n');
  });

  test('a program that fitted no match is matched anew after a rename, or in another cgroup', async () => {
    const twice = async (program: string, cgroup = 'elsewhere') => {
      const script = `echo $$ >/sys/fs/cgroup/${cgroup}/cgroup.procs; ${program}; ${program}`;
      return guard.root.must(statusOf(['sh', '-c', script], BASE));
    };
    const inBase = (script: string) => guest.must(script, { user: 'dev', cwd: BASE });
    await inBase('mkdir seen; cp probe seen/goose; cp probe tools/seen');
    const statuses = [await twice('seen/goose'), await twice('tools/seen'), await twice('tools/in-group')];
    await inBase('mkdir above; mv seen above/bin; mv tools/seen tools/helper-seen');
    statuses.push(await twice('above/bin/goose'), await twice('tools/helper-seen'));
    statuses.push(await twice('tools/in-group', 'jobs/one'), await twice('./probe'));
    await guard.apply({ ...policy(), tags: { ...policy().tags, 'ci job': { match: `${BASE}/probe` } } });
    statuses.push(await twice('./probe'));
    await guard.apply(policy());
    expect(statuses).toEqual([FREE, FREE, FREE, BOUND, BOUND, BOUND, FREE, BOUND]);
    await guard.events();
  });

  test('an exec that fails leaves its caller free', async () => {
    expect(await person.try(`os.execv("${BASE}/tools/helper.txt", ["x"])`)).toBe('ENOEXEC');
    expect(await person.try(`read("${SECRET}")`)).toBe('ok');
  });

  test('the kernel finds the workspace and the home, and judges a `when` about the user', async () => {
    await guard.apply(
      policy([
        { rule: 'agents may not write outside the workspace', except: [`~/matches/own`] },
        { rule: `agents may not read ${BASE}/probe`, when: 'user == "other"' },
      ]),
    );
    const write = (file: string, cwd: string) =>
      person.must(statusOf([SHELL, '-c', `: >${BASE}/${file}`], cwd));
    await withoutDaemon(guard, async () => {
      expect(await write('project/file', `${BASE}/project/src`)).toBe(0);
      expect(await write('plain/file', `${BASE}/project/src`)).not.toBe(0);
      expect(await write('plain/file', `${BASE}/plain`)).toBe(0);
      expect(await write('plain/file', '/home/dev')).not.toBe(0);
      expect(await write('plain/file', '/')).not.toBe(0);
      expect(await write('own', '/')).toBe(0);
      const readProbe = [SHELL, '-c', `: <${BASE}/probe`];
      expect(await person.must(statusOf(readProbe))).toBe(0);
      expect(await person.must(statusOf(['sudo', '-u', 'other', ...readProbe]))).not.toBe(0);
    });
    await guard.events();
  });
});

test('the daemon gives a `when` the facts of the exec, and `ps` the source', async () => {
  await guard.apply(policy([{ rule: `agents may not read ${BASE}/probe`, when: '!("-s" in argv)' }]));
  const shell = guest.spawn([SHELL, '-s'], { user: 'dev', cwd: `${BASE}/project/src` });
  expect(await shownFor(guard, await shell.pid())).toMatchObject({
    exe: SHELL,
    user: 'dev',
    workspace: `${BASE}/project`,
    tags: ['agent', 'claude'].map((name) => ({ name, source: 'matched' })),
    limited: true,
  });
  shell.writeLine(`cat ${BASE}/probe >/dev/null; echo $?; tools=${BASE}/tools; $tools/helper; echo $?; exit`);
  expect((await shell.wait()).stdout).toBe('0\n1\n');
  expect(await person.must(statusOf([SHELL, '-c', `: <${BASE}/probe`]))).not.toBe(0);
  // A match inside a neighbourhood that has the tag founds no other.
  const [denial] = await guard.events();
  expect(denial?.lineage).toHaveLength(1);
});

test('a matched program can open its own terminal', async () => {
  const options = { user: 'dev', terminal: { rows: 24, columns: 80 } };
  expect(await guest.must([SHELL, '-c', 'echo hello >"$(tty)"'], options)).toContain('hello');
});

test('a tag with no rule is shown, and binds nothing', async () => {
  await guard.apply({ ...policy(), rules: [`ci jobs may not read ${SECRET}`] });
  const shell = startShell(guest, SHELL);
  expect(await shell.run(`cat ${SECRET}`)).toBe(0);
  expect(await shownFor(guard, await shell.pid())).toMatchObject({
    tags: ['agent', 'claude'].map((name) => ({ name, source: 'matched' })),
    limited: false,
    bound: false,
  });

  await guard.apply(policy());
  expect(await shell.run(`cat ${SECRET}`)).toBe(1);
  await shell.end();
  await guard.events();
});

test("a dry run's tags block nothing, and end with it or pass to the applied policy", async () => {
  const rules = [`agents may not read ${SECRET}`];
  const wider = { rules, tags: { agent: { match: [`${BASE}/tools/tried`] } } };
  await guest.must(`cp /bin/dash ${BASE}/tools/tried`);
  await guard.apply({ rules });
  const early = startShell(guest, `${BASE}/tools/tried`);
  await early.run('true');
  await guard.apply(wider, { audit: true });
  const late = startShell(guest, `${BASE}/tools/tried`);
  for (const shell of [early, late]) {
    expect(await shell.run(`cat ${SECRET}`)).toBe(0);
    expect(await guard.logged()).toEqual([`would-deny read ${SECRET}`]);
  }
  expect(await late.run(`${SHELL} -c 'cat ${SECRET}'`)).toBe(1);

  await guard.ask('endDryRun');
  expect(await shownFor(guard, await late.pid())).toBeUndefined();
  await guard.apply(wider, { audit: true });
  const { id } = (await shownFor(guard, await late.pid())) ?? {};
  await guard.apply(wider);
  expect(await shownFor(guard, await late.pid())).toMatchObject({ id, limited: true });
  for (const shell of [early, late]) {
    expect(await shell.run(`cat ${SECRET}`)).toBe(1);
    await shell.end();
  }
});
