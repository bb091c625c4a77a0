/** Carries the kernel's notices to the keeper, each with who acted and under which rule. */
import { fromBytes } from '../../base/bytes.js';
import type { Needs } from '../../core/core.js';
import type { Neighbourhood } from '../../core/neighbourhoods/neighbourhood.js';
import type { Writer } from './entry.js';
import type { Keeper } from './keeper.js';
import type { ConfigFiles, Notice } from './kernel-files.js';
import { type Author, UNKNOWN } from './review/writes.js';
import { findGuard } from './rules.js';
import type { WatchedFile } from './watched-file.js';

const BATCH = 256;
/** More notices than the ring can hold. */
const WHOLE_RING = 3000;

interface LastWriter {
  uid: number;
  authorAt(file: WatchedFile): Author;
}

export class NoticePump {
  private lost = { people: 0, tagged: 0 };
  private readonly lastWriters: Partial<Record<'people' | 'tagged', LastWriter>> = {};
  private hasUnseenWrites = false;

  constructor(
    private readonly core: Needs<'adoption' | 'faults' | 'mounts' | 'policies' | 'recorder' | 'registry'>,
    private readonly kernel: ConfigFiles,
    private readonly keeper: Keeper,
  ) {}

  start(): void {
    this.drain();
    this.kernel.onNotice(() => this.core.faults.attempt('config notices', () => this.carry(BATCH)));
  }

  drain(): void {
    this.carry(WHOLE_RING);
  }

  /** Reads every user's files again after a flood. The kernel's marks show what an agent wrote meanwhile. */
  tick(): void {
    if (!this.hasUnseenWrites) return;
    this.hasUnseenWrites = false;
    for (const file of this.undoableFiles()) void file.refresh();
  }

  private carry(most: number): void {
    for (const notice of this.kernel.takeNotices(most)) {
      const authorAt = this.authorOf(notice);
      this.lastWriters[notice.neighbourhood ? 'tagged' : 'people'] = { uid: notice.uid, authorAt };
      this.keeper.notice(
        notice,
        notice.name ? this.core.mounts.namesOf(notice.name.fs, notice.name.path) : [],
        authorAt,
      );
    }
    const lost = this.kernel.lost();
    // Notices are lost only in a flood, so the last writer is suspected of changing its own user's files.
    const flooders = (['people', 'tagged'] as const).filter((kind) => lost[kind] > this.lost[kind]);
    this.lost = lost;
    this.hasUnseenWrites ||= flooders.length > 0;
    for (const kind of flooders) {
      const last = this.lastWriters[kind];
      for (const file of this.undoableFiles())
        if (!last || file.uid === last.uid)
          file.suspect(kind === 'tagged' && last ? last.authorAt(file) : UNKNOWN);
    }
  }

  private undoableFiles(): WatchedFile[] {
    return this.keeper.all().filter(({ role }) => role.isUndoable);
  }

  /** The neighbourhood is looked up now, since it may have ended by the time of the look. */
  private authorOf({ neighbourhood: id, pid, uid, exe }: Notice): (file: WatchedFile) => Author {
    const { adoption, mounts, registry, policies } = this.core;
    const writer: Writer = { pid, uid, exe: fromBytes(mounts.namesOf(exe.fs, exe.path)[0] ?? exe.path) };
    const own = adoption.find(id);
    if (!own) return () => ({ writer: id ? { ...writer, neighbourhood: id } : writer });
    const lineage = registry.lineageOf(own);
    const tagged = { ...writer, neighbourhood: id, lineage: own.lineage, tags: own.tags };
    return ({ path, role }) => {
      const found = role.isUndoable
        ? findGuard([...new Set([...policies.all(), ...policies.over(lineage)])], lineage, path)
        : undefined;
      return { writer: tagged, guard: found && this.guardFor(found, tagged, lineage, path) };
    };
  }

  /** If an enforced rule's change is not undone, it is logged as `would-deny`, since it went through. */
  private guardFor(
    { rule, judge }: NonNullable<ReturnType<typeof findGuard>>,
    { pid, exe }: Writer,
    lineage: Neighbourhood[],
    path: string,
  ): Author['guard'] {
    const enforced = judge.channel === 'enforced';
    const report = (undone: boolean, detail: string): void =>
      this.core.recorder.denial(
        { time: new Date(), pid, exe, lineage, inDryRun: judge.channel === 'dry-run' },
        enforced && !undone ? { ...judge, channel: 'audited' } : judge,
        { action: 'write', target: fromBytes(path), detail, rule, act: undefined },
      );
    return { enforced, report };
  }
}
