/** Gives a Kubernetes pod the tag that its label names, and its neighbourhoods the pod's name. */
import { Turns } from '../../base/turns.js';
import { tagDigest } from '../../compile/matches.js';
import type { Needs } from '../../core/core.js';
import type { Neighbourhood } from '../../core/neighbourhoods/neighbourhood.js';
import type { Service } from '../../core/service.js';
import { rootCgroup } from '../../kernel/support.js';
import { findTag } from '../../policy/tags.js';
import { cgroupOf, hasExecuted, isInOwnMounts } from '../../sys/process.js';
import { Handover } from '../../sys/stored.js';
import { findPodCgroups, podUidOf } from './cgroups.js';
import { PodMaps } from './maps.js';
import type { Cluster, Pod } from './requests.js';

const ONLY_RECORD = 0;

type Parts = Needs<'adoption' | 'faults' | 'policies' | 'recognition' | 'registry' | 'tasks'>;

export class Pods implements Service {
  private readonly maps = new PodMaps();
  private readonly handover = new Handover<Cluster>('pods');
  private cluster = this.handover.readAll().get(ONLY_RECORD) ?? { pods: [] };
  private readonly root = rootCgroup() as string;
  private readonly turns = new Turns();
  private cgroups = new Map<string, bigint>();
  /** The tag that the kernel gives in each pod's cgroup. */
  private given = new Map<bigint, string>();

  constructor(private readonly parts: Parts) {
    parts.adoption.adopted.on('pods', (neighbourhood) => this.name(neighbourhood));
    parts.registry.created.on('pods', (neighbourhood) => this.name(neighbourhood));
    this.findCgroups();
  }

  /** A label that is taken off or changed lifts no limit: a pod keeps its first. */
  replace({ pods, dns }: Cluster): Promise<void> {
    const labels = new Map(this.cluster.pods.map(({ uid, label }) => [uid, label]));
    this.cluster = { pods: pods.map((pod) => ({ ...pod, label: labels.get(pod.uid) ?? pod.label })), dns };
    this.handover.write(ONLY_RECORD, this.cluster);
    return this.update();
  }

  start(): Promise<void> {
    return this.update();
  }

  policyChanged(): Promise<void> {
    return this.update();
  }

  /** The kubelet makes a pod's cgroup some time after the pod is listed. */
  tick(): void {
    const before = this.cgroups;
    this.findCgroups();
    if (this.cluster.pods.some(({ uid }) => this.cgroups.get(uid) !== before.get(uid)))
      this.update().catch((error) => this.parts.faults.report('pods', error));
  }

  /** What a pod's resolv.conf says, but from a source that the pod cannot change. */
  dnsFor({ pod }: Neighbourhood): Cluster['dns'] {
    const { dns } = this.cluster;
    if (!pod || !dns) return undefined;
    const ownDomain = `${pod.split('/')[0]}.${dns.searchDomains[0]}`;
    return { ...dns, searchDomains: [ownDomain, ...dns.searchDomains] };
  }

  private findCgroups(): void {
    if (this.cluster.pods.length > 0) this.cgroups = new Map(findPodCgroups(this.root));
  }

  /** A label has no spaces, so a dash stands for one. */
  private tagOf({ label }: Pod): string | undefined {
    const spellings = label ? [label, label.replaceAll('-', ' ')] : [];
    const known = this.parts.policies.all().map(({ policy }) => policy.tags);
    return known.flatMap((tags) => spellings.flatMap((written) => findTag(written, tags) ?? []))[0];
  }

  private update(): Promise<void> {
    return this.turns.take(async () => {
      const { policies, registry } = this.parts;
      // The last daemon's tags stay in the kernel while no policy could be read.
      if (policies.all().length === 0) return;
      this.findCgroups();
      const tagged = this.storeTags();
      for (const neighbourhood of registry.all()) this.name(neighbourhood);
      if (tagged.size > 0) await this.tagRunning(tagged);
      this.reportUnknownLabel();
    });
  }

  /** Returns the tags that are new to the kernel, by their pod's uid. */
  private storeTags(): Map<string, string> {
    const started = this.cluster.pods.flatMap((pod) => {
      const cgroup = this.cgroups.get(pod.uid);
      return cgroup ? { uid: pod.uid, cgroup, tag: this.tagOf(pod) ?? '' } : [];
    });
    this.maps.setTags(new Map(started.map(({ cgroup, tag }) => [cgroup, tag ? tagDigest(tag) : 0n])));
    const fresh = started.filter(({ cgroup, tag }) => tag && this.given.get(cgroup) !== tag);
    this.given = new Map(started.map(({ cgroup, tag }) => [cgroup, tag]));
    return new Map(fresh.map(({ uid, tag }) => [uid, tag]));
  }

  /** A runtime that is still setting a container up is left alone. The kernel tags it at its exec. */
  private async tagRunning(tags: Map<string, string>): Promise<void> {
    const { recognition, tasks } = this.parts;
    const inPods = new Map(
      tasks.read().flatMap((task) => {
        const tag = tags.get(podUidOf(cgroupOf(task.pid)) ?? '');
        return tag && isInOwnMounts(task.pid) ? [[task.pid, { task, tag }]] : [];
      }),
    );
    for (const { task, tag } of inPods.values())
      if (!inPods.has(task.parent) && hasExecuted(task.pid)) await recognition.match(task, tag);
  }

  private reportUnknownLabel(): void {
    const { faults } = this.parts;
    const pod = this.cluster.pods.find((each) => each.label !== undefined && !this.tagOf(each));
    const message = `${pod?.namespace}/${pod?.name} has no tag, since the policy has none named "${pod?.label}"`;
    if (pod) faults.report('pod labels', new Error(message), { lasting: true });
    else faults.clear('pod labels');
  }

  private name(neighbourhood: Neighbourhood): void {
    const { pods } = this.cluster;
    if (pods.length === 0 || neighbourhood.pod) return;
    const cgroup = this.maps.cgroupOf(neighbourhood.id);
    const uid = cgroup ? undefined : podUidOf(cgroupOf(neighbourhood.pid));
    const pod = pods.find((each) => (cgroup ? this.cgroups.get(each.uid) === cgroup : each.uid === uid));
    if (pod) this.parts.registry.setPod(neighbourhood, `${pod.namespace}/${pod.name}`);
  }
}
