/**
 * The chart's pod on each node: applies the ConfigMap's policy, and tells the daemon of the node's pods.
 * Usage: main.js enforce|audit|off. When it ends, the policy stays in force.
 */
import { readFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { setTimeout } from 'node:timers/promises';
import { attempt } from '../../../base/attempt.js';
import { NoDaemon } from '../../../control/client.js';
import { ask, askIfRunning } from '../../../daemon/client.js';
import { readResolvConf } from '../../../features/dns/resolver/resolv-conf.js';
import type { Cluster } from '../../../features/pods/requests.js';
import { applyOnNode, install, onNode, type PolicyFiles } from './host.js';
import { watchPods } from './pod-watch.js';

const POLICY = '/policy/policy.yaml';
const RETRY_MS = 2000;
const POLICY_POLL_MS = 10_000;

/** The kubelet's probe connects to it. It is open only while the ConfigMap's policy is the node's. */
const readiness = createServer((socket) => socket.destroy());
const done = { policy: false, pods: false };
let cluster: Cluster | undefined;

function note(step: keyof typeof done, succeeded: boolean): void {
  done[step] = succeeded;
  const isReady = done.policy && done.pods;
  if (isReady && !readiness.listening) readiness.listen(Number(process.env.READY_PORT), '127.0.0.1');
  else if (!isReady && readiness.listening) readiness.close();
}

/** Repeats a step for ever, and logs each new error. */
async function repeat(step: keyof typeof done, pauseMs: number, work: () => Promise<void>): Promise<void> {
  for (let last: string | undefined; ; await setTimeout(pauseMs)) {
    try {
      await work();
      last = undefined;
    } catch (error) {
      const { message } = error as Error;
      note(step, false);
      // The policy's step starts the daemon, or says why it cannot.
      if (message !== last && !(error instanceof NoDaemon)) console.error(message);
      last = message;
    }
  }
}

function followPolicy(flags: string[]): Promise<void> {
  let applied: string | undefined;
  return repeat('policy', POLICY_POLL_MS, async () => {
    const files: PolicyFiles = {
      policy: readFileSync(POLICY),
      signature: attempt(() => readFileSync(`${POLICY}.sig`)),
    };
    const wanted = JSON.stringify(files);
    // Where the node has no systemd, `apply` is also what starts the daemon again.
    if (wanted !== applied || !(await askIfRunning('status', {}))) {
      applied = undefined;
      console.log(await applyOnNode(files, flags));
      // After `off`, a new daemon knows of no pod.
      if (cluster) await ask('setPods', cluster);
      applied = wanted;
    }
    note('policy', true);
  });
}

/** This pod's own resolv.conf names the cluster's DNS, if it has one. */
function clusterDns(): Cluster['dns'] {
  const { upstreams, searchDomains } = readResolvConf('/etc/resolv.conf');
  const [, ...shared] = searchDomains;
  return shared[0]?.startsWith('svc.') ? { servers: upstreams, searchDomains: shared } : undefined;
}

function followPods(): Promise<void> {
  return repeat('pods', RETRY_MS, async () => {
    for await (const pods of watchPods()) {
      cluster = { pods, dns: clusterDns() };
      await ask('setPods', cluster);
      note('pods', true);
    }
  });
}

async function main(mode: string | undefined): Promise<void> {
  process.on('SIGTERM', () => process.exit());
  install();
  if (mode === 'off') {
    console.log(await onNode('off'));
    for (const step of ['policy', 'pods'] as const) note(step, true);
  } else {
    await Promise.all([followPolicy(mode === 'audit' ? ['--audit'] : []), followPods()]);
  }
}

main(process.argv[2]).catch((error: Error) => {
  console.error(error.message);
  process.exit(1);
});
