/** Keeps watch on every config file that is known, and tells the kernel which of them may be loaded. */
import type { Bytes } from '../../base/bytes.js';
import type { Examiners } from './examiner/examiners.js';
import type { ConfigFiles, Notice } from './kernel-files.js';
import { LIMITS, REACH } from './limits.js';
import { type Judgement, type Loadability, loadabilityOf } from './loadability.js';
import type { Places } from './places.js';
import type { ConfigDatabase } from './review/records.js';
import type { Author } from './review/writes.js';
import { Search } from './search.js';
import type { TrustFile } from './trust-file.js';
import { type Dependencies, WatchedFile } from './watched-file.js';

interface Parts {
  places: Places;
  examiners: Examiners;
  kernel: Pick<ConfigFiles, 'clear' | 'clearSecret' | 'revoke' | 'forget' | 'hold' | 'markOf'>;
  records: ConfigDatabase;
  trust: TrustFile;
  /** True in dependency trees, where a config file is watched only once it is asked about. */
  isIgnored(path: Bytes): boolean;
  catchUp(): void;
  /** Called after each look at a file with a secret's name. */
  sawSecret?(file: WatchedFile): void;
  settled?: Dependencies['settled'];
  failed(error: Error): void;
}

export class Keeper {
  private readonly files = new Map<Bytes, WatchedFile>();
  private readonly byInode = new Map<string, Set<WatchedFile>>();
  /** The user's own config files that are links, by target. A dotfiles repository can look like a project. */
  private readonly byTarget = new Map<Bytes, WatchedFile>();
  /** The user against whose limit each path counts, and each user's count. */
  private readonly chargedTo = new Map<Bytes, number>();
  private readonly counts = new Map<number, number>();
  /** Files that an editor was denied. It has no neighbourhood, so the journal does not show these. */
  private readonly refusedToEditors = new Set<WatchedFile>();
  private readonly dependencies: Dependencies;
  readonly judgement: Judgement;

  constructor(private readonly parts: Parts) {
    this.dependencies = {
      ...parts,
      markOf: (inode) => parts.kernel.markOf(inode),
      looked: (file, earlier) => this.looked(file, earlier),
    };
    this.judgement = {
      places: parts.places,
      isTrusted: (path, owner, digest) =>
        parts.trust.holds(path, owner, digest) || this.isUsersOwn(path, owner),
      isHeld: (path) => Boolean(this.files.get(path)?.review.planted.length),
    };
  }

  /** Watches the files that the last daemon stored, and returns their inodes. */
  recall(): Set<string> {
    for (const { path, uid } of this.parts.records.paths())
      if (!this.watch(path, uid, 2)) this.parts.records.drop(path);
    // A reboot clears the kernel's marks, so restore them without waiting for the first look.
    for (const file of this.files.values()) if (!file.role.needsTrust) this.holdIfPlanted(file);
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

  /** Reads these files again. `asked` means for a CLI command: urgent, and with twice the file limit. */
  async refresh(paths: Bytes[], uid: number, { asked = false, urgent = false } = {}): Promise<WatchedFile[]> {
    const files = paths.flatMap((path) =>
      asked || !this.parts.isIgnored(path) ? (this.watch(path, uid, asked ? 2 : 1) ?? []) : [],
    );
    await Promise.all(files.map((file) => file.refresh(asked || urgent)));
    return files;
  }

  /** `names` are the file's host paths. The author can differ by path, since a rule can have exceptions. */
  notice(notice: Notice, names: Bytes[], authorAt: (file: WatchedFile) => Author): void {
    const sharing = [...(this.byInode.get(notice.inode ?? '') ?? [])];
    const named = new Set(names.flatMap((name) => [this.files.get(name), this.byTarget.get(name)]));
    // One name is enough for a file that the host mounts twice.
    const fresh = names.some((name) => this.files.has(name))
      ? undefined
      : names.find((name) => this.parts.places.roleOf(name));
    if (fresh !== undefined) named.add(this.discover(fresh, notice, sharing));
    for (const file of named) {
      file?.notice(notice, authorAt(file));
      if (file && notice.kind === 'wanted' && !notice.neighbourhood) this.refusedToEditors.add(file);
    }
    // Through another hard link, only a write changes what this name holds.
    const isWrite = notice.kind === 'opened' || notice.kind === 'truncated';
    for (const file of sharing)
      if (!named.has(file)) file.notice(isWrite ? notice : { ...notice, kind: 'touched' }, authorAt(file));
  }

  loadabilityOf({ path, role, look }: WatchedFile): Loadability {
    return look ? loadabilityOf(path, role, look, this.judgement) : { trusted: false };
  }

  /** Tells the kernel whether the file may be loaded, given the latest look and the trust records. */
  publish(file: WatchedFile): void {
    const { stamp, inode, look, role } = file;
    if (!inode) return;
    const intact = stamp?.held === false ? stamp : undefined;
    const isBareHook = role.isHook && look?.kind === 'file' && !look.problem && look.entries.length === 0;
    if (intact && (look?.secrecy || isBareHook))
      this.parts.kernel.clearSecret(
        intact,
        look?.secrecy?.isPublic ?? false,
        look?.secrecy?.isDisposable ?? true,
      );
    if (!role.isConfig) return;
    // Paths that share a stamp are mounts of the same file, so trust under any of them is enough.
    const vouches = (other: WatchedFile): boolean =>
      other.stamp?.serial === stamp?.serial && this.mayLoad(other);
    if (intact && [...(this.byInode.get(inode) ?? [])].some(vouches)) {
      this.parts.kernel.clear(intact);
    } else {
      this.parts.kernel.revoke(inode);
      this.holdIfPlanted(file);
    }
  }

  /** Returns the files that wait for a person's review because an agent may have written them. */
  held(): WatchedFile[] {
    for (const file of this.refusedToEditors)
      if (!file.isBusy && (!file.inode || this.mayLoad(file))) this.refusedToEditors.delete(file);
    return this.all().filter((file) => {
      const { role, review, look, inode, isBusy } = file;
      if (!role.isConfig || isBusy || !inode) return false;
      if (role.needsTrust) return this.refusedToEditors.has(file);
      return (
        review.planted.length > 0 || review.isUndoing || (look?.problem && this.parts.kernel.markOf(inode))
      );
    });
  }

  tick(): void {
    for (const file of this.files.values()) file.tick();
  }

  stop(): void {
    for (const file of this.files.values()) file.stop();
  }

  private mayLoad(file: WatchedFile): boolean {
    const { role, look, review } = file;
    if (role.needsTrust) return this.loadabilityOf(file).trusted;
    return role.isConfig && look !== undefined && review.vouchesFor(look);
  }

  private holdIfPlanted({ inode, role, review }: WatchedFile): void {
    const isPlanted = review.planted.length > 0 || review.isUndoing;
    if (inode && isPlanted && (role.isHook || role.isLoadGuarded))
      this.parts.kernel.hold(inode, role.isHook ? 'hook' : 'config');
  }

  private isUsersOwn(path: Bytes, owner: number | undefined): boolean {
    const link = this.byTarget.get(path);
    return link !== undefined && link.look?.owner === owner && this.mayLoad(link);
  }

  private discover(path: Bytes, notice: Notice, sharing: WatchedFile[]): WatchedFile | undefined {
    const role = this.parts.places.roleOf(path);
    const matters =
      role &&
      (notice.kind === 'wanted' || ((notice.kind !== 'leaves' || role.mixed) && !this.parts.isIgnored(path)));
    const file = matters ? this.watch(path, notice.owner, 1) : undefined;
    const former = sharing.find((other) => other.role.chief.place === role?.chief.place);
    if (former) file?.review.inherit(former.review);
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
    const file = new WatchedFile(path, role, uid, this.dependencies, this.parts.records.file(path));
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
    if (look?.secrecy) this.parts.sawSecret?.(file);

    if (look?.kind !== 'missing' && look?.kind !== 'directory') return;
    // Stop watching the vanished file once this look has ended, unless another look is due.
    setImmediate(() => {
      if (file.isBusy || file.look !== look || this.files.get(path) !== file) return;
      const charged = this.chargedTo.get(path) as number;
      this.counts.set(charged, (this.counts.get(charged) as number) - 1);
      this.chargedTo.delete(path);
      this.files.delete(path);
      file.stop();
      // A directory may have been moved here with config files in it, so search it.
      if (look.kind === 'directory' && role.isConfig && role.chief.place.anchor === 'project')
        this.search(uid)
          .beneath(role.chief.directory, REACH.top)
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
