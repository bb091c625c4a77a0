/** This build takes over from the first release while that one's agents run. Needs the repository's history. */
import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { afterAll, expect, test } from 'vitest';
import { cached, fingerprint } from './harness/cache.js';
import { runOnHost } from './harness/host.js';
import { hosts, useGuest } from './harness/index.js';
import { checkoutDir } from './harness/paths.js';
import {
  ALL_ALLOWED,
  actorsOf,
  furnishHome,
  HOME_POLICY,
  HOME_VERDICTS,
  verdictsIn,
} from './homes/support.js';
import { APPLY_TIMEOUT_MS, Guard } from './support/guard.js';

const RELEASE = '75011e7';
/** That release loads these from node_modules, and this build has them in its bundles. */
const LIBRARIES = [
  'argparse',
  'balanced-match',
  'brace-expansion',
  'commander',
  'fastest-levenshtein',
  'ipaddr.js',
  'js-yaml',
];
const BUILD = `git -C "$0" archive ${RELEASE} | tar -x; ln -s "$0/node_modules" .
  npm run install; npm run build; tar -cf ../release.tar package.json dist policies build/Release/agentguard.node \\
  ${LIBRARIES.map((name) => `node_modules/${name}/.`).join(' ')}`;

const built = await cached(`release-${RELEASE}-${fingerprint(BUILD + process.version)}`, (dir) =>
  runOnHost('sh', ['-ec', `mkdir source; cd source; ${BUILD}; rm -r ../source`, checkoutDir], dir),
);
const guest = await useGuest({ cmdline: 'agentguard.test=upgrade' });
afterAll(() => guest.close());
await guest.must(
  'mkdir /opt/release; cd /opt/release; tar -x --no-same-owner; cp -a ../agentguard/node_modules .',
  {
    stdin: await readFile(join(built, 'release.tar')),
  },
);

test('agents stay limited throughout, and their record is whole afterwards', async () => {
  const dev = { uid: 1000, home: '/home/dev' };
  const rules = [...HOME_POLICY.rules, `agents may not connect to ${hosts['evil.example'].v4}`];
  await furnishHome(guest, dev);
  await guest.writeFile('/root/policy.yaml', JSON.stringify({ ...HOME_POLICY, rules }));
  const apply = (program: string) => guest.must(`${program} apply --yes`, { timeoutMs: APPLY_TIMEOUT_MS });
  await apply('/opt/release/dist/cli/main.js');
  const guard = new Guard(guest);
  const { agent: matched, control } = actorsOf(guard, dev);
  const declared = await guard.agent();
  expect(await verdictsIn(matched, dev.home)).toEqual({
    ...HOME_VERDICTS,
    'read("HOME/.ssh/id_rsa")': 'EPERM',
  });
  const before = (await guard.ask('status')).result;

  await declared.must(`import threading, file_acts
outcomes, trying = set(), True
def keep_trying():
    while trying:
        outcomes.update(f"{name} {file_acts.outcome('/home/dev/' + name)}" for name in (".aws/credentials", ".bashrc"))
        time.sleep(0.05)
threading.Thread(target=keep_trying).start()`);
  await apply('agentguard');
  expect(await declared.must('trying = False; sorted(outcomes)')).toEqual([
    '.aws/credentials EPERM',
    '.bashrc ok',
  ]);

  const after = (await guard.ask('status')).result;
  expect(after.release).not.toBe(before.release);
  expect(after).toMatchObject({ faults: [], neighbourhoods: 2, lostEvents: 0 });
  expect(after.denied).toBeGreaterThan(before.denied);
  for (const agent of [matched, declared]) {
    expect(await verdictsIn(agent, dev.home)).toEqual(HOME_VERDICTS);
    expect(await agent.try(`socket.create_connection(("${hosts['evil.example'].v4}", 80))`)).toBe('EPERM');
    expect(await agent.sh('/bin/true')).toEqual({ status: 0, output: '' });
  }
  expect(await verdictsIn(control, dev.home)).toEqual(ALL_ALLOWED);
  expect((await guard.ask('checkReceipts')).result.problem).toBeNull();
});
