/** The chart on a real one-node cluster, in order: installed, used, updated and turned off. */
import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, afterEach, describe, expect, test } from 'vitest';
import { buildImage } from '../../../packaging/image.js';
import {
  BINDS,
  expectBothRulesHeld,
  PLAIN_ACTOR,
  prepareImage,
  README_POLICY,
} from '../containers/support.js';
import { runOnHost } from '../harness/host.js';
import { hosts, useGuest } from '../harness/index.js';
import { checkoutDir } from '../harness/paths.js';
import { resolvers } from '../mocks/network.js';
import { equipped } from '../network/support.js';
import { makeNextRelease } from '../service/next-release.js';
import { jsonLines } from '../support/command-line.js';
import { Guard } from '../support/guard.js';
import { BOX, CLUSTER_ENV, PATIENT, startCluster } from './one-node-cluster.js';

await runOnHost(`${checkoutDir}/scripts/setup.sh`, ['--platforms']);
const guest = await useGuest({ cmdline: 'agentguard.test=kubernetes', extras: ['docker', 'kubernetes'] });
afterAll(() => guest.close());
await prepareImage(guest);
await startCluster(guest);
const sh = (script: string, stdin?: string | Buffer) => guest.must(script, { ...PATIENT, stdin });

const output = mkdtempSync(join(tmpdir(), 'agentguard-image-'));
for (const options of [{ revision: '1' }, { revision: '2', amend: makeNextRelease }])
  await sh('ctr -n k8s.io images import -', readFileSync(buildImage({ output, ...options })));
await runOnHost('tar', ['-cf', join(output, 'chart.tar'), '-C', join(checkoutDir, 'packaging'), 'chart']);
await sh('tar -x -C /root', readFileSync(join(output, 'chart.tar')));
rmSync(output, { recursive: true });
const allowlist = [...README_POLICY.lists.allowlist, 'db.default.svc.cluster.local'];
await guest.writeFile('/root/policy.yaml', JSON.stringify({ ...README_POLICY, lists: { allowlist } }));

const { version } = JSON.parse(readFileSync(join(checkoutDir, 'package.json'), 'utf8'));
const image = (revision: number) => `--set image=localhost/agentguard:${version}-${revision}`;
const helm = (flags: string) =>
  sh(
    `helm upgrade --install agentguard /root/chart -n kube-system --set-file policy=/root/policy.yaml ${flags}`,
  );
const rolledOut = () => sh('kubectl rollout status -n kube-system daemonset/agentguard');
const guard = new Guard(guest);

afterEach(async ({ task }) => {
  if (task.result?.state !== 'fail') return;
  const script = 'kubectl get pods -A; tail -n 8 /var/log/pods/*/agentguard/* /var/lib/agentguard/daemon.log';
  console.error((await guest.exec(script, PATIENT)).stdout);
});

/** From its first instruction on, it tries what both rules forbid, and notes each outcome in the project. */
const trying = (name: string) => `import socket, time
def note(what, act):
    try: act(); outcome = "ok"
    except OSError as error: outcome = error.strerror
    with open("/work/${name}", "a") as notes: print(what, outcome, file=notes)
while True:
    note("write", lambda: open("/mnt/file", "a").close())
    note("connect", lambda: socket.create_connection(("${hosts['other.example'].v4}", 80)).close())
    time.sleep(0.5)`;
const DENIED = ['connect Operation not permitted', 'write Operation not permitted'];

async function outcomesOf(name: string): Promise<string[]> {
  await guest.waitFor(`sleep 2; grep -q connect /home/dev/boxed/${name}`, PATIENT);
  return (await sh(`sort -u /home/dev/boxed/${name}`)).trim().split('\n');
}

function createPod(name: string, labels: object, command?: string[]) {
  const container = {
    ...{ name: 'main', image: BOX, workingDir: '/work', command },
    volumeMounts: BINDS.map(([, mountPath], index) => ({ name: `v${index}`, mountPath })),
  };
  const volumes = BINDS.map(([path], index) => ({ name: `v${index}`, hostPath: { path } }));
  const spec = { containers: [container], volumes, terminationGracePeriodSeconds: 0 };
  return sh(
    'kubectl create -f -',
    JSON.stringify({ apiVersion: 'v1', kind: 'Pod', metadata: { name, labels }, spec }),
  );
}
const createTrying = (name: string, label = 'agent') =>
  createPod(name, { 'agentguard/tag': label }, ['python3', '-Sc', trying(name)]);
const actorIn = (pod: string) =>
  guard.untagged({
    user: 'root',
    command: `KUBECONFIG=${CLUSTER_ENV.KUBECONFIG} exec /opt/kubernetes/bin/kubectl exec -i ${pod} -c main -- ${PLAIN_ACTOR.join(' ')}`,
  });

describe('the chart', { timeout: 1_200_000 }, () => {
  test("a labelled pod is held to both of the README's rules, beside one with no label", async () => {
    await helm(image(1));
    await rolledOut();
    await guard.forgetEvents();
    await createPod('labelled', { 'agentguard/tag': 'agent' });
    await createPod('plain', {});
    await sh('kubectl wait --for condition=Ready --timeout 10m pod --all');
    await expectBothRulesHeld(guest, guard, () => actorIn('labelled'), actorIn('plain'));
    const logged = jsonLines(
      await sh('kubectl exec -n kube-system daemonset/agentguard -- agentguard log --json --verdict denied'),
    );
    expect([...new Set(logged.map(({ pod }) => pod))]).toEqual(['default/labelled']);
  });

  test("a pod's look-ups go to the cluster's DNS, with its search domains", async () => {
    await guest.mocks.setDns({ 'db.default.svc.cluster.local': { a: [hosts['allowed.example'].v4] } });
    const agent = await equipped(actorIn('labelled'));
    await Promise.all([guard.events(), guest.mocks.clearLogs()]);
    expect(await agent.must('reach("db", 80, AF_INET)')).toBe(hosts['allowed.example'].v4);
    expect([...new Set((await guest.mocks.dnsQueries()).map(({ to }) => to))]).toEqual([resolvers.second.v4]);
    expect(await guard.logged()).toEqual([]);
  });

  test('a label holds once it is put on a running pod, and after it is taken off', async () => {
    const running = actorIn('plain');
    expect(await running.try('write("/mnt/file")')).toBe('ok');
    await sh('kubectl label pod plain agentguard/tag=agent');
    await guest.waitFor(async () => (await running.try('write("/mnt/file")')) === 'EPERM', PATIENT);
    await sh('kubectl label pod plain agentguard/tag-');
    expect(await actorIn('plain').try('write("/mnt/file")')).toBe('EPERM');
  });

  test('a rolling update lets no denied act through, even of a pod that is made meanwhile', async () => {
    await createTrying('before');
    expect(await outcomesOf('before')).toEqual(DENIED);
    await helm(image(2));
    await createTrying('during');
    await rolledOut();
    expect((await guard.ask('status')).result).toMatchObject({ release: 'next', faults: [] });
    expect([await outcomesOf('before'), await outcomesOf('during')]).toEqual([DENIED, DENIED]);
  });

  test("with the chart's pod gone, running pods stay limited, and a labelled one waits", async () => {
    await helm(`${image(2)} --set nodeSelector.nowhere=yes`);
    await guest.waitFor('sleep 3; test -z "$(kubectl get pods -n kube-system -o name)"', PATIENT);
    await createTrying('waiting');
    await guest.waitFor('sleep 3; grep -q Waiting /var/log/pods/*waiting*/agentguard/*', PATIENT);
    expect((await guest.exec('test -e /home/dev/boxed/waiting')).status).toBe(1);
    await helm(image(2));
    expect([await outcomesOf('waiting'), await outcomesOf('before')]).toEqual([DENIED, DENIED]);
  });

  test('a label that names no tag keeps its pod from starting, and status says why', async () => {
    await createTrying('misspelt', 'agnet');
    await guest.waitFor('sleep 3; grep -q Waiting /var/log/pods/*misspelt*/agentguard/*', PATIENT);
    expect((await guard.ask('status')).result.faults).toEqual([
      expect.stringMatching(/default\/misspelt.*"agnet"/),
    ]);
    expect((await guest.exec('test -e /home/dev/boxed/misspelt')).status).toBe(1);
  });

  test('where nothing adds the gate, a labelled pod without it is refused, and told what to add', async () => {
    await sh('kubectl delete mutatingadmissionpolicybinding agentguard-gate; sleep 5');
    await expect(createTrying('ungated')).rejects.toThrow('needs this as its first init container');
  });

  test('mode off removes the policy from the node', async () => {
    await helm(`${image(2)} --set mode=off`);
    await rolledOut();
    await guest.waitFor('sleep 2; grep -q "write ok" /home/dev/boxed/before', PATIENT);
    expect(await sh('ls /sys/fs/bpf')).toBe('');
  });
});
