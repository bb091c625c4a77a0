/** Carries the kernel's notices to the keeper, each with who acted and under which rule. */

import type { Writer } from '../config-store/entry.js';
import type { Keeper } from '../config-store/keeper.js';
import type { WatchedFile } from '../config-store/watched-file.js';
import { type Author, UNKNOWN } from '../config-store/writes.js';
import type { ConfigFiles, Notice } from '../kernel/config-files.js';
import type { Neighbourhood } from '../neighbourhoods/neighbourhood.js';
import { fromBytes } from '../policy/bytes.js';
import { findGuard } from './config-rules.js';
import type { Core } from './daemon.js';
import { Recorder } from './recorder.js';

const BATCH = 256;
/** More than the ring can hold. */
const WHOLE_RING = 3000;

export class NoticePump {
  private readonly recorder: Recorder;
  private lost = { people: 0, tagged: 0 };
  private lastTagged?: (file: WatchedFile) => Author;

  constructor(
    private readonly core: Core,
    private readonly kernel: ConfigFiles,
    private readonly keeper: Keeper,
  ) {
    this.recorder = new Recorder(core.journal);
  }

  start(): void {
    this.drain();
    this.kernel.onNotice(() => this.core.faults.attempt('config notices', () => this.carry(BATCH)));
  }

  drain(): void {
    this.carry(WHOLE_RING);
  }

  private carry(most: number): void {
    for (const notice of this.kernel.takeNotices(most)) {
      const authorAt = this.authorOf(notice);
      if (notice.neighbourhood) this.lastTagged = authorAt;
      this.keeper.notice(
        notice,
        notice.name ? this.core.mounts.namesOf(notice.name.fs, notice.name.path) : [],
        authorAt,
      );
    }
    // Those of tagged processes are lost only to a flood, and are put down to whoever made it.
    const lost = this.kernel.lost();
    const suspects = [
      lost.people > this.lost.people && (() => UNKNOWN),
      lost.tagged > this.lost.tagged && (this.lastTagged ?? (() => UNKNOWN)),
    ];
    this.lost = lost;
    for (const authorAt of suspects) {
      if (authorAt) for (const file of this.keeper.all()) if (file.role.mixed) file.suspect(authorAt(file));
    }
  }

  /** The neighbourhood is looked up now, since it may have ended by the time of the look. */
  private authorOf({ neighbourhood: id, pid, uid, exe }: Notice): (file: WatchedFile) => Author {
    const { mounts, registry, policies } = this.core;
    const writer: Writer = { pid, uid, exe: fromBytes(mounts.namesOf(exe.fs, exe.path)[0] ?? exe.path) };
    const own = registry.get(id);
    if (!own) return () => ({ writer: id ? { ...writer, neighbourhood: id } : writer });
    const lineage = registry.lineageOf(own);
    const tagged = { ...writer, neighbourhood: id, lineage: own.lineage, tags: own.tags };
    return ({ path, role }) => {
      const found = role.mixed ? findGuard(policies.all(), lineage, path) : undefined;
      return { writer: tagged, guard: found && this.guardFor(found, tagged, lineage, path) };
    };
  }

  /** A change that stays is logged as one that an audit would have denied. */
  private guardFor(
    { rule, judge }: NonNullable<ReturnType<typeof findGuard>>,
    { pid, exe }: Writer,
    lineage: Neighbourhood[],
    path: string,
  ): Author['guard'] {
    const enforced = judge.channel === 'enforced';
    const report = (undone: boolean, detail: string): void =>
      this.recorder.objection(
        { time: new Date(), pid, exe, lineage, inDryRun: judge.channel === 'dry-run' },
        enforced && !undone ? { ...judge, channel: 'audited' } : judge,
        { action: 'write', target: fromBytes(path), detail, rule, act: undefined },
      );
    return { enforced, report };
  }
}
