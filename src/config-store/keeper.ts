/** Keeps watch on every config file that is known, and tells the kernel which of them may be loaded. */
import type { ConfigFiles, Notice } from '../kernel/config-files.js';
import type { Bytes } from '../policy/model.js';
import type { Examiners } from './examiner/examiners.js';
import { LIMITS } from './limits.js';
import type { Places } from './places.js';
import type { Records } from './records.js';
import { Search } from './search.js';
import { type Judgement, type Standing, standingOf } from './standing.js';
import type { TrustFile } from './trust-file.js';
import { type Surroundings, WatchedFile } from './watched-file.js';
import type { Author } from './writes.js';

interface Parts {
  places: Places;
  examiners: Examiners;
  kernel: Pick<ConfigFiles, 'clear' | 'revoke' | 'forget'>;
  records: Records;
  trust: TrustFile;
  /** True in a dependency tree and the like, where config is only watched once it is asked about. */
  isIgnored(path: Bytes): boolean;
  catchUp(): void;
  failed(error: Error): void;
}

export class Keeper {
  private readonly files = new Map<Bytes, WatchedFile>();
  private readonly byInode = new Map<string, Set<WatchedFile>>();
  /** A user's own files that are links, by their targets, which a dotfile manager may keep in what looks like a project. */
  private readonly byTarget = new Map<Bytes, WatchedFile>();
  /** The user against whose limit each path counts, and each user's count. */
  private readonly chargedTo = new Map<Bytes, number>();
  private readonly counts = new Map<number, number>();
  private readonly surroundings: Surroundings;
  readonly judgement: Judgement;

  constructor(private readonly parts: Parts) {
    this.surroundings = { ...parts, looked: (file, earlier) => this.looked(file, earlier) };
    this.judgement = {
      places: parts.places,
      isTrusted: (path, owner, digest) =>
        parts.trust.holds(path, owner, digest) || this.isUsersOwn(path, owner),
    };
  }

  /** Takes over from the last daemon, and gives the inodes that it knew. */
  recall(): Set<string> {
    for (const { path, uid } of this.parts.records.paths())
      if (!this.watch(path, uid, 2)) this.parts.records.drop(path);
    return new Set(this.byInode.keys());
  }

  all(): WatchedFile[] {
    return [...this.files.values()];
  }

  get(path: Bytes): WatchedFile | undefined {
    return this.files.get(path);
  }

  search(uid: number): Search {
    return new Search(this.parts.examiners, this.parts.places, uid);
  }

  /** Looks at these files afresh. `asked` is for a command, which gets more room and does not wait its turn. */
  async refresh(paths: Bytes[], uid: number, { asked = false, urgent = false } = {}): Promise<WatchedFile[]> {
    const files = paths.flatMap((path) =>
      asked || !this.parts.isIgnored(path) ? (this.watch(path, uid, asked ? 2 : 1) ?? []) : [],
    );
    await Promise.all(
      files.map((file) => file.refresh(asked || (urgent && (file.role.mixed || file.role.needsTrust)))),
    );
    return files;
  }

  /** `names` are the host's for the file. The author can differ by path, since a rule can have exceptions. */
  notice(notice: Notice, names: Bytes[], authorAt: (file: WatchedFile) => Author): void {
    const sharing = [...(this.byInode.get(notice.inode ?? '') ?? [])];
    const named = new Set(names.flatMap((name) => [this.files.get(name), this.byTarget.get(name)]));
    // One name is enough for a file that the host mounts twice.
    const fresh = names.some((name) => this.files.has(name))
      ? undefined
      : names.find((name) => this.parts.places.roleOf(name));
    if (fresh !== undefined) named.add(this.discover(fresh, notice, sharing));
    for (const file of named) file?.notice(notice, authorAt(file));
    // Through another hard link, only a write changes what this name holds.
    const isWrite = notice.kind === 'opened' || notice.kind === 'truncated';
    for (const file of sharing)
      if (!named.has(file)) file.notice(isWrite ? notice : { ...notice, kind: 'touched' }, authorAt(file));
  }

  standingOf({ path, role, look }: WatchedFile): Standing {
    return look ? standingOf(path, role, look, this.judgement) : { trusted: false };
  }

  /** Brings the kernel into line with the latest look, and with the trust records. */
  publish(file: WatchedFile): void {
    const { stamp, inode } = file;
    const canClear = ({ role, look }: WatchedFile): boolean =>
      role.needsTrust || (role.chief.place.anchor === 'home' && look?.target !== undefined);
    if (!inode || !canClear(file)) return;
    // Names that share a stamp are one path in one file system, and trust under either is enough.
    const vouches = (other: WatchedFile): boolean =>
      other.stamp?.serial === stamp?.serial && canClear(other) && this.standingOf(other).trusted;
    if (stamp && !stamp.held && [...(this.byInode.get(inode) ?? [])].some(vouches))
      this.parts.kernel.clear(stamp);
    else this.parts.kernel.revoke(inode);
  }

  stop(): void {
    for (const file of this.files.values()) file.stop();
  }

  private isUsersOwn(path: Bytes, owner: number | undefined): boolean {
    const link = this.byTarget.get(path);
    return link !== undefined && link.look?.owner === owner;
  }

  private discover(path: Bytes, notice: Notice, sharing: WatchedFile[]): WatchedFile | undefined {
    const role = this.parts.places.roleOf(path);
    const matters =
      role &&
      (notice.kind === 'wanted' || ((notice.kind !== 'leaves' || role.mixed) && !this.parts.isIgnored(path)));
    const file = matters ? this.watch(path, notice.owner, 1) : undefined;
    const former = sharing.find((other) => other.role.chief.place === role?.chief.place);
    if (former) file?.inherit(former);
    return file;
  }

  private watch(path: Bytes, uid: number, room: number): WatchedFile | undefined {
    const known = this.files.get(path);
    known?.offerExaminer(uid);
    const role = known ? undefined : this.parts.places.roleOf(path);
    if (!role) return known;
    const count = this.counts.get(uid) ?? 0;
    if (count >= room * LIMITS.files) {
      this.parts.failed(
        new Error(
          `user ${uid} has more than ${room * LIMITS.files} config files, and the rest are not watched`,
        ),
      );
      return undefined;
    }
    const file = new WatchedFile(path, role, uid, this.surroundings, this.parts.records.file(path));
    this.files.set(path, file);
    this.chargedTo.set(path, uid);
    this.counts.set(uid, count + 1);
    this.index(file);
    return file;
  }

  private index(file: WatchedFile): void {
    if (file.inode) this.byInode.set(file.inode, (this.byInode.get(file.inode) ?? new Set()).add(file));
  }

  private looked(file: WatchedFile, earlier: string | undefined): void {
    const { path, look, role, uid } = file;
    if (earlier && earlier !== file.inode) {
      const sharing = this.byInode.get(earlier);
      sharing?.delete(file);
      if (!sharing?.size && this.byInode.delete(earlier)) this.parts.kernel.forget(earlier);
    }
    this.index(file);
    if (role.chief.place.anchor === 'home') this.followTarget(file);
    this.publish(file);

    if (look?.kind !== 'missing' && look?.kind !== 'directory') return;
    // Once this look has ended, unless another is due.
    setImmediate(() => {
      if (file.isBusy || file.look !== look || this.files.get(path) !== file) return;
      const charged = this.chargedTo.get(path) as number;
      this.counts.set(charged, (this.counts.get(charged) as number) - 1);
      this.chargedTo.delete(path);
      this.files.delete(path);
      file.stop();
      // It may have been moved here with all that it holds.
      if (look.kind === 'directory' && role.chief.place.anchor === 'project')
        this.search(uid)
          .beneath(role.chief.directory, 0)
          .then(({ files }) => this.refresh(files, uid), this.parts.failed);
    });
  }

  private followTarget(link: WatchedFile): void {
    const target = link.look?.target;
    for (const [former, file] of this.byTarget) {
      if (file !== link || former === target) continue;
      this.byTarget.delete(former);
      void this.files.get(former)?.refresh();
    }
    if (target !== undefined) this.byTarget.set(target, link);
  }
}
