/**
 * `npm run bench:neighbours`: how much one user, doing all that they can at once, slows another.
 * docs/internals/cost.md has the method.
 */
import { flooder } from '../test/vm/floods/support.js';
import { bootGuest } from '../test/vm/harness/boot.js';
import { starterAllowing } from '../test/vm/network/support.js';
import type { Actor } from '../test/vm/support/actor.js';
import { Guard } from '../test/vm/support/guard.js';

const ROUNDS = 5;
const [HOME, PROJECT] = ['/home/other', '/home/dev/project'];

const guest = await bootGuest({ kernel: '6.1' });
// The other user's own load then has a processor, and what is left is what the daemon passes on.
await guest.must('echo 1 >/sys/devices/system/cpu/cpu1/online');
await guest.must(`git init -q ${PROJECT}`, { user: 'dev' });
const guard = new Guard(guest);
await guard.start();
await guard.apply(starterAllowing('allowed.example'));
const [person, agent] = [
  await flooder(guard.untagged({ cwd: PROJECT })),
  await flooder(guard.agent({ workspace: PROJECT })),
];

const command = (words: string) =>
  `subprocess.run("agentguard ${words}".split(), check=True, capture_output=True)`;
const MEASURED: Record<string, [Actor, string]> = {
  run: [person, command('run -- true')],
  'look-up': [agent, '[addresses("allowed.example", AF_INET) for _ in range(5)]'],
  status: [person, command('status')],
};

async function medians(): Promise<number[]> {
  const times = Object.values(MEASURED).map((): number[] => []);
  for (let round = 0; round < ROUNDS; round++) {
    for (const [at, [actor, work]] of Object.values(MEASURED).entries())
      times[at]?.push(await actor.must(`seconds_for(lambda: ${work})`));
  }
  return times.map((each) => each.sort((one, other) => one - other)[ROUNDS >> 1] as number);
}

async function repeat(actor: Actor, loop: string): Promise<void> {
  await actor.must(`import contextlib, itertools; os.sched_setaffinity(0, {1})
def loop():
    for number in itertools.count():
        with contextlib.suppress(OSError): ${loop}
flood = meanwhile(loop); flood.__enter__()`);
}

/** The CPU time so far of each of the daemon's threads and helpers, in ticks. */
async function ticksOfDaemon(): Promise<Record<string, number>> {
  const { daemonPid } = (await guard.ask('status')).result;
  return guard.root.must(`import glob
ticks = {}
for stat in glob.glob("/proc/[0-9]*/task/*/stat"):
    try:
        _, _, pid, _, tid, _ = stat.split("/")
        fields = read(stat).rsplit(")", 1)[1].split()
        if pid == "${daemonPid}": name = "main" if tid == pid else f"thread {tid}"
        elif fields[1] == "${daemonPid}": name = read(f"/proc/{pid}/cmdline").split("/dist/")[-1].strip("\\0")
        else: continue
        ticks[name] = ticks.get(name, 0) + int(fields[11]) + int(fields[12])
    except OSError: pass
ticks`);
}

async function phase(title: string): Promise<void> {
  const [began, before] = [performance.now(), await ticksOfDaemon()];
  report(title, await medians(), quiet);
  const ticks = (performance.now() - began) / 10;
  const shares = Object.entries(await ticksOfDaemon())
    .map(([name, after]) => [name, Math.round((100 * (after - (before[name] ?? 0))) / ticks)] as const)
    .filter(([, share]) => share >= 2);
  console.log(`  of one CPU: ${shares.map(([name, share]) => `${name} ${share}%`).join(', ')}`);
}

function report(title: string, times: number[], quiet: number[]): void {
  const cells = Object.keys(MEASURED).map((name, at) => {
    const [own = 0, before = 0] = [times[at], quiet[at]];
    return `${name} ${(1000 * own).toFixed(0)} ms (${(own / before).toFixed(2)}×)`;
  });
  console.log(`${title}: ${cells.join(', ')}`);
}

for (const [actor, work] of Object.values(MEASURED)) await actor.must(`_ = ${work}`);
const quiet = await medians();
report('quiet', quiet, quiet);

await guest.must(`mkdir ${HOME}/blank`, { user: 'other' });
const other = () => guard.untagged({ user: 'other', cwd: HOME });
const others = () => guard.agent({ user: 'other', workspace: `${HOME}/blank` });
// All start first, since the other user's own requests may time out once the load is on.
const [planter, execs, requests, links, starts] = await Promise.all([
  flooder(other()),
  flooder(others()),
  flooder(others()),
  flooder(other()),
  flooder(other()),
]);
await planter.must(`os.mkdir(".ssh"); os.mkdir("dead"); os.mkdir("data"); plant_long_links(".ssh", "${HOME}/data")
plant_blank_config("${HOME}/blank"); held = hold_connections(50)`);
await planter.sh('install -D /usr/bin/true bin/claude');
await repeat(execs, 'subprocess.run("/bin/true")');
await repeat(requests, 'ask("status")');
await repeat(links, `relink_and_run(".ssh/moving", number, workspace="${HOME}/blank")`);
await repeat(starts, `subprocess.run("${HOME}/bin/claude", cwd="blank"); time.sleep(1)`);
await phase('links, recompiles, starts, requests and receipts');

await guard.root.must(`from flood_acts import *; dead = mount_dead("${HOME}/.ssh")`);
await phase('the same, with a dead mount');
console.log((await guard.ask('status')).result.faults.join('\n'));
await guest.close();
