/** What the guest's files should be, after the operations that should have succeeded. */
import { isWithin } from '../../../src/sys/real-path.js';

/** Hard links share one. */
export type Inode =
  | { kind: 'directory'; mode: number }
  | { kind: 'file'; mode: number; appended: number }
  | { kind: 'symlink'; target: string };

export type Kind = Inode['kind'];

export class Tree {
  private readonly inodes = new Map<string, Inode>();

  get size(): number {
    return this.inodes.size;
  }

  at(path: string): Inode | undefined {
    return this.inodes.get(path);
  }

  all(...kinds: Kind[]): string[] {
    return [...this.inodes].filter(([, { kind }]) => kinds.includes(kind)).map(([path]) => path);
  }

  /** Every name of a file but its first. */
  extraHardLinks(): string[] {
    const files = this.all('file');
    return files.filter((path) => files.find((first) => this.at(first) === this.at(path)) !== path);
  }

  /** The paths beneath a directory, each from its slash on. */
  inside(directory: string): string[] {
    const beneath = [...this.inodes.keys()].filter((path) => path.startsWith(`${directory}/`));
    return beneath.map((path) => path.slice(directory.length));
  }

  /** The spellings of a path that go through a symbolic link. */
  aliases(path: string): string[] {
    return [...this.inodes].flatMap(([link, inode]) =>
      inode.kind === 'symlink' && isWithin(path, inode.target)
        ? [link + path.slice(inode.target.length)]
        : [],
    );
  }

  put(path: string, inode: Inode): void {
    this.inodes.set(path, inode);
  }

  /** Removes a path and all beneath it, and gives a way to put them elsewhere. */
  take(path: string): (destination: string) => void {
    const taken = ['', ...this.inside(path)].map((rest) => [rest, this.at(path + rest) as Inode] as const);
    for (const [rest] of taken) this.inodes.delete(path + rest);
    return (destination) => {
      for (const [rest, inode] of taken) this.put(destination + rest, inode);
    };
  }

  /** In the form of survey() in test/vm/guest/operations.py. */
  describe(): Record<string, Inode> {
    return Object.fromEntries([...this.inodes].map(([path, inode]) => [path, { ...inode }]));
  }
}
