import { expect, test } from 'vitest';
import { fitsUnit, unitsFor } from '../../src/service/units.js';

test('a path that systemd would read as more than a path is refused', () => {
  expect(fitsUnit('/opt/my tools/node-v22.1/bin/node')).toBe(true);
  for (const path of ['/a\nExecStartPre=/b', '/a"b', '/a%h', '/a$HOME', '/a\\x2f'])
    expect(fitsUnit(path), path).toBe(false);
});

test("no setting takes the daemon out of the host's namespaces", () => {
  const [daemon] = unitsFor({ node: '/usr/bin/node', root: '/opt/my tools' });
  expect(daemon?.text).toMatch(
    /^ExecStart="\/usr\/bin\/node"( --\S+)* "\/opt\/my tools\/dist\/daemon\/main.js"$/m,
  );
  expect(daemon?.text).not.toMatch(/^(Protect|Private|Proc|Root|Bind|Mount|Temporary|\w+Paths=)/m);
});

test('the daemon waits for the mounts that hold its program and its keys', () => {
  const [daemon] = unitsFor({ node: '/srv/node/bin/node', root: '/opt/my tools' });
  expect(daemon?.text).toMatch(
    /^RequiresMountsFor="\/srv\/node\/bin\/node" "\/opt\/my tools" \/etc\/agentguard \/var\/lib\/agentguard$/m,
  );
});
