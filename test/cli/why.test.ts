import { expect, test } from 'vitest';
import { Denials } from '../../src/cli/journal/denials.js';
import { explainToAgent, explainToPerson } from '../../src/cli/journal/why.js';

function denialOf(action: string, target = '/home/dev/.netrc', neighbourhood = 2): Denials {
  const denials = new Denials();
  denials.add({
    ...{ id: 1, time: '2030-01-01T00:00:00Z', verdict: 'denied', dryRun: false, count: 1 },
    ...{ action, target, rule: 'a rule', because: 'It is private. Ask the user to do it.' },
    ...{ pid: 5, exe: '/usr/bin/java', neighbourhood, lineage: [neighbourhood], tags: ['agent'], uid: 1000 },
  });
  return denials;
}

test('a model is told that a missing file may be a denied read', () => {
  expect(explainToAgent(denialOf('read'))).toContain('"No such file or directory"');
  expect(explainToAgent(denialOf('write'))).not.toContain('No such file');
});

test('a model is told that a local server which seems down was denied', () => {
  expect(explainToAgent(denialOf('connect', '[::1]:5432'))).toContain('Do not restart that server');
  expect(explainToAgent(denialOf('connect', 'a.example:443'))).not.toContain('restart');
});

test('a person is told of leftovers only from a neighbourhood that had a denial', () => {
  const byTree = new Map([[2, denialOf('write')]]);
  const leftover = { neighbourhood: 2, exe: '/usr/bin/claude', pids: [process.pid] };
  expect(explainToPerson({ byTree, leftovers: [leftover] })).toContain(`\n  kill ${process.pid}`);
  expect(explainToPerson({ byTree, leftovers: [{ ...leftover, neighbourhood: 4 }] })).not.toMatch(
    /kill|Retrying/,
  );
});

test('a person sees each agent apart, the latest first, and is not sent to the user', () => {
  const byTree = new Map([1, 2, 3, 4].map((id) => [id, denialOf('write', `/file${id}`, id)]));
  const agents = [
    { neighbourhood: 3, exe: '/usr/bin/codex', user: 'dev', workspace: '/srv/api\x1b[2J' },
    { neighbourhood: 4, exe: '/usr/bin/claude', user: 'dev', workspace: '/srv/app' },
  ];
  const told = explainToPerson({ byTree, agents });
  expect(told.split('\n\n').slice(0, 4)).toEqual([
    expect.stringMatching(/^claude, run by dev in \/srv\/app \(neighbourhood 4\).*It is private.*\/file4/s),
    expect.stringMatching(/^codex, run by dev in \/srv\/api\\x1b.*\/file3/s),
    expect.stringMatching(/^An agent \(neighbourhood 2\).*\/file2/s),
    expect.stringContaining('1 earlier agent'),
  ]);
  expect(told).not.toMatch(/ask the user/i);
});
