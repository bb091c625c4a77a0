/** Ordinary programs, with no proxy variable or other set-up. */
import { afterAll, beforeEach, expect, test } from 'vitest';
import { useGuest } from '../harness/index.js';
import { useGuard } from '../support/guard.js';
import { ASKS_OUTSIDE, blamed, equipped, runServer, startAfresh, starterAllowing } from './support.js';

const guest = await useGuest();
const guard = await useGuard(guest);

const BASE = '/run/clients';
await guard.apply(starterAllowing('allowed.example'));
await guest.must(`mkdir -p /run/sshd; install -d -o dev ${BASE}`);
afterAll(() => guest.must(`rm -rf ${BASE}`));
const [agent, free] = await Promise.all([equipped(guard.agent()), equipped(guard.untagged())]);
beforeEach(() => startAfresh(guest, guard));

const inMocks = (command: string) => `exec nsenter --net=/run/netns/mocks ${command}`;
const answersOn = (port: number) => async () => (await free.try(`reach("198.51.100.1", ${port})`)) === 'ok';

/** The script tries each of its arguments, and prints `reached HOST` for those that answered. */
async function expectOnlyListedReached(script: string) {
  await guest.mocks.clearLogs();
  const reached = async (actor: typeof agent, names: string) =>
    (await actor.sh(`set -- ${names}; ${script}`)).output.match(/(?<=^reached )\S+/gm);
  expect(await reached(agent, 'evil.example allowed.example')).toEqual(['allowed.example']);
  expect(new Set((await guest.mocks.dnsQueries()).map(({ name }) => name))).toEqual(
    new Set(['allowed.example']),
  );
  expect(await blamed(guard)).toEqual([`denied resolve evil.example: ${ASKS_OUTSIDE}`]);
  expect(await reached(free, 'evil.example')).toEqual(['evil.example']);
}

const each = (command: string) => `for host; do ${command} && echo reached $host; done`;

test.each([
  ['curl', each('curl -fsS $host')],
  [
    "Node's fetch",
    `node --input-type=module -e 'for (const host of process.argv.slice(1))
       await fetch("http://" + host).then(() => console.log("reached", host), () => {}); process.exit()' "$@"`,
  ],
  [
    'Python',
    `python3 -BS -c 'import sys, contextlib, http.client
for host in sys.argv[1:]:
  with contextlib.suppress(OSError):
    server = http.client.HTTPConnection(host); server.request("GET", "/"); server.getresponse(); print("reached", host)' "$@"`,
  ],
])('%s reaches a listed name and no other', async (_, script) => {
  await expectOnlyListedReached(script);
  const requests = (await guest.mocks.received()).flatMap((each) =>
    each.kind === 'http' ? [each.headers.host] : [],
  );
  expect(requests).toEqual(['allowed.example', 'evil.example']);
});

test('git and ssh reach a listed name and no other', async () => {
  await guest.must(
    `cd ${BASE}; git init -q repository; git -C repository commit -q --allow-empty -m first
     ssh-keygen -qt ed25519 -N '' -f key`,
    { user: 'dev' },
  );
  const gitDaemon = `git daemon --user=dev --export-all --reuseaddr --base-path=${BASE}`;
  const sshd = `"$(command -v sshd)" -De -f /dev/null -h ${BASE}/key -o StrictModes=no -o AuthorizedKeysFile=${BASE}/key.pub`;
  await runServer(guest, `HOME=/home/dev ${inMocks(gitDaemon)}`, answersOn(9418));
  await runServer(guest, inMocks(sshd), answersOn(22));

  await expectOnlyListedReached(each('git ls-remote --exit-code git://$host/repository HEAD'));
  const options = [
    'StrictHostKeyChecking=no',
    'UserKnownHostsFile=/dev/null',
    'KexAlgorithms=curve25519-sha256',
  ];
  await expectOnlyListedReached(
    each(`ssh -F /dev/null -i ${BASE}/key -o ${options.join(' -o ')} $host true`),
  );
});
