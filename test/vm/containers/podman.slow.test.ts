/** Podman without root: a real image, a user namespace, and a network that a process outside carries. */
import { afterAll, test } from 'vitest';
import { useGuest } from '../harness/index.js';
import { Actor } from '../support/actor.js';
import { useGuard } from '../support/guard.js';
import {
  AGENT,
  BASE,
  BINDS,
  CRUN,
  expectBothRulesHeld,
  IMAGE,
  LIBRARIES,
  PLAIN_ACTOR,
  prepareImage,
  README_POLICY,
} from './support.js';

const guest = await useGuest({ extras: ['podman'] });
await prepareImage(guest);

const TOOLS = `${BASE}/tools`;
const PODMAN = `${TOOLS}/podman`;
for (const program of [
  CRUN,
  ...['podman', 'conmon', 'slirp4netns'].map((name) => `/opt/podman/usr/bin/${name}`),
]) {
  await guest.writeFile(
    `${TOOLS}/${program.split('/').at(-1)}`,
    `#!/bin/sh
export LD_LIBRARY_PATH=${LIBRARIES}:/opt/podman/usr/lib/x86_64-linux-gnu:/opt/podman/lib/x86_64-linux-gnu
export PATH=${TOOLS}:/usr/bin XDG_RUNTIME_DIR=/run/user/1000
exec ${program} "$@"`,
    { mode: 0o755 },
  );
}
const configure = (file: string, text: string) =>
  guest.writeFile(`/home/dev/.config/containers/${file}`, text, { user: 'dev' });
await configure('policy.json', '{"default": [{"type": "insecureAcceptAnything"}]}');
await configure('storage.conf', '[storage]\ndriver = "overlay"\n');
await configure(
  'containers.conf',
  `[engine]
cgroup_manager = "cgroupfs"
events_logger = "none"
conmon_path = ["${TOOLS}/conmon"]
runtime = "${TOOLS}/crun"
helper_binaries_dir = ["${TOOLS}", "/opt/podman/usr/lib/podman"]
`,
);
await guest.must(`modprobe tun; chmod 666 /dev/net/tun; install -d -o dev -m 700 /run/user/1000
  tar -C ${IMAGE} -cf ${BASE}/image.tar .`);
await guest.must(`${PODMAN} import ${BASE}/image.tar box`, { user: 'dev' });
afterAll(async () => {
  await guest.exec(`${PODMAN} rm -af -t 0; ${PODMAN} system migrate`, { user: 'dev' });
  await guest.must('rm -rf /home/dev/.config/containers /home/dev/.local/share/containers /run/user/1000');
});

const volumes = BINDS.map((paths) => `-v ${paths.join(':')}`).join(' ');
const run = (name: string, argv: string[]) =>
  `exec ${PODMAN} run -i --name ${name} --log-driver none ${volumes} -w /work box ${argv.join(' ')}`;

await guest.exec('agentguard off');
const free = new Actor(guest, { command: run('early', PLAIN_ACTOR) });
await free.must('1');
afterAll(() => free.end());
const guard = await useGuard(guest);
await guard.apply(README_POLICY);

test.each([
  ['a new container', run('agent', [AGENT])],
  ['a container from before agentguard was loaded', `exec ${PODMAN} exec -i early ${AGENT}`],
])("in %s, an agent is held to both of the README's rules and can work", async (_, command) => {
  await expectBothRulesHeld(guest, guard, () => guard.untagged({ command }), free);
});
