/** Independent acts of every kind are recorded under no rule, replayed, and then done again under the policy. */
import { afterAll, expect, test } from 'vitest';
import { hosts, useGuest } from '../harness/index.js';
import { equipped, IMPORT_ACTS } from '../network/support.js';
import { fileActors } from '../support/file-actors.js';
import { useGuard } from '../support/guard.js';
import { aimed, WRITE_ROUTES } from '../support/write-routes.js';
import { deniedIn, now, replay } from './support.js';

const guest = await useGuest();
const guard = await useGuard(guest);

const BASE = '/home/dev/replay';
const HOSTILE = String.raw`<b>\x1b[2J\n- x: \udcff`;
const POLICY = `lists:
  allowlist: [allowed.example:443, ${hosts['github.com'].v4}]
rules:
  - agents may not connect outside allowlist
  - agents may not connect to @closed
  - agents may not listen outside localhost
  - agents may not write ${BASE}/closed*
  - agents may not read ./secret*
  - rule: agents may not run ${BASE}/true
    when: user == "dev"
  - rule: agents may not read **/sub/key
    except: ./free
  - agents may not become root
  - browsers may not read /etc/hostname
`;
await guest.must(`rm -rf ${BASE}; mkdir ${BASE}; cd ${BASE}; cp /bin/true .; touch secret plain`, {
  user: 'dev',
});
await guest.writeFile(`${BASE}/policy.yaml`, POLICY, { user: 'dev' });
afterAll(async () => void (await guest.must(`rm -rf ${BASE}`)));

const { person } = await fileActors(guard);
const server = await equipped(guard.untagged());
await server.must('serve("127.0.0.1", 24201); serve_unix("@closed"); serve_unix("@open")');

const ACTS = [
  'read("secret")',
  'read("plain")',
  'read("/etc/hostname")',
  `write("closed ${HOSTILE}")`,
  'os.link("secret", "shown")',
  'os.mkdir("directory"); os.rename("directory", "closed-directory")',
  'os.mkdir("sub"); os.rename("sub", "bus")',
  'os.makedirs("free"); os.mkdir("quiet"); os.rename("quiet", "free/quiet")',
  'subprocess.run("./true")',
  'subprocess.run(["mount", "--version"], stdout=subprocess.DEVNULL)',
  'reach("allowed.example", 443, AF_INET)',
  'reach("allowed.example", 80, AF_INET)',
  'reach("other.example", 80)',
  `reach("${hosts['github.com'].v4}", 80)`,
  `reach("${hosts['evil.example'].v6}", 80)`,
  `send_datagram("${hosts['evil.example'].v4}", 9001)`,
  'socket(AF_INET, SOCK_DGRAM, IPPROTO_UDPLITE).close()',
  'reach("127.0.0.1", 24201)',
  'reach("127.0.0.1", 24209)',
  'reach("127.0.0.1", serve("127.0.0.1", 24202))',
  'serve("0.0.0.0", 24203)',
  'reach_unix("@closed")',
  'reach_unix("@open")',
];

async function performAll(): Promise<number> {
  const agent = await guard.agent({ workspace: BASE });
  await agent.must(`from file_acts import *; ${IMPORT_ACTS}`);
  for (const [index, route] of Object.values(WRITE_ROUTES).entries()) {
    const places = [`${BASE}/closed${index}`, `${BASE}/scratch${index}`] as const;
    await person.must(`furnish("${places[0]}", "${places[1]}")`);
    await agent.try(aimed(route, ...places));
  }
  for (const act of ACTS) await agent.try(act);
  await agent.must('close_servers()');
  await guest.must('rm -rf shown sub bus free quiet directory closed-* closed\\ *', { cwd: BASE });
  return agent.neighbourhood;
}

test('replay says what the kernel then denies, and the draft lets through all but the prohibitions', async () => {
  await guard.apply({ rules: [] });
  await guard.apply({ rules: [] }, { audit: true });
  const since = await now(guest);
  const recorded = `--neighbourhood ${await performAll()}`;
  const [foretold, draft, page, asOther] = await Promise.all([
    replay(guest, `${BASE}/policy.yaml ${recorded}`),
    guest.must(`agentguard suggest ${BASE}/policy.yaml ${recorded}`, { user: 'dev' }),
    guest.must(`agentguard report --json --since ${since} ${recorded}`, { user: 'dev' }),
    guard.untagged({ user: 'other' }).must(`ask("history", since="${since}")["items"]`),
  ]);
  expect(JSON.stringify(asOther), "another user's record").not.toMatch(/\/home\/dev|\.example/);

  await guard.apply(POLICY);
  const denied = deniedIn(await guard.record(await performAll()));
  expect(foretold.newlyDenied).toEqual(denied);
  expect(foretold.status).toBe(1);
  expect(denied.length).toBeGreaterThan(Object.keys(WRITE_ROUTES).length + 10);

  expect(draft).toMatch(/^[ -~\n]+$/);
  await guard.apply(draft);
  const left = deniedIn(await guard.record(await performAll()));
  const isProhibited = (denial: string) => !/: agents may not \w+ outside /.test(denial);
  expect(left, draft).toEqual(denied.filter((denial) => isProhibited(denial) || denial.includes('socket(')));
  for (const finding of ['become root /usr/bin/mount', 'connect socket(2, 2, 136)', `read ${BASE}/secret`])
    expect(draft).toContain(`#     ${finding} (`);

  const { commands, headings, processes } = JSON.parse(page);
  const mount = commands.find(({ line }: { line: string }) => line === 'mount --version');
  expect(mount).toMatchObject({ asRoot: true, outcome: 'exit 0' });
  expect(processes[mount.process].program).toBe('/usr/bin/mount');
  expect(headings).toContainEqual(expect.objectContaining({ concern: 'becoming root' }));
});
