/** The change times that a check of a work tree rests on. A time is read again only if its counter has moved. */
import type { Stats } from 'node:fs';
import { dirname } from 'node:path';
import { setImmediate } from 'node:timers/promises';
import type { Bytes } from '../../../base/bytes.js';
import { changeTime, changeTimeOf, entryAt } from '../../../sys/plain-files.js';
import { type ChangeCounters, CounterIndexes } from './change-counters.js';

/** Yield after reading this many, so that questions about HEAD are still answered. */
const FILES_AT_ONCE = 500;
const UNCOUNTED = -1;
/** For a missing name whose creation would show on a directory above it. */
const SHOWN_ABOVE = -2;

interface Item {
  path: Bytes;
  /** 0 if there is nothing of that name. */
  inode: number;
  isDirectory: boolean;
  time: number;
  /** An index in the counters, UNCOUNTED or SHOWN_ABOVE. */
  counter: number;
  /** The counters' values before `time` was read, and before the last search for mappings. */
  changes: number;
  mappings: number;
}

const NO_COUNTERS: ChangeCounters = {
  changes: new Uint32Array(),
  mappings: new Uint32Array(),
  mountChanges: 0,
};

export class Evidence {
  private readonly items: Item[] = [];
  private readonly byPath = new Map<Bytes, Item>();
  private mountChanges: number;
  private newest = 0;

  /** With no counters, every time is read every time. `earlier` lends the times that still hold. */
  constructor(
    private readonly counters = NO_COUNTERS,
    private earlier?: Evidence,
  ) {
    this.mountChanges = counters.mountChanges;
  }

  /** Returns the newest of the paths' change times. A directory must come before what is in it. */
  async add(paths: Bytes[]): Promise<number> {
    // An inode's counter must be loaded before its status, which is what says which counter it has.
    const before = { changes: this.counters.changes.slice(), mappings: this.counters.mappings.slice() };
    const indexes = new CounterIndexes();
    const unchangedDirectories = new Set<Bytes>();
    let [newest, read] = [0, 0];
    for (const path of paths) {
      let item = this.byPath.get(path);
      if (!item) {
        const old = this.earlier?.byPath.get(path);
        const isUnmoved = old !== undefined && old.counter >= 0 && !this.earlier?.mayHaveChanged(old);
        if (isUnmoved && unchangedDirectories.has(dirname(path))) item = { ...old };
        else {
          if (++read % FILES_AT_ONCE === 0) await setImmediate();
          item = this.read(path, indexes, before);
          if (old?.inode === item.inode && old.counter === item.counter) item.mappings = old.mappings;
        }
        if (isUnmoved && item.isDirectory && item.inode === old.inode && item.time === old.time)
          unchangedDirectories.add(path);
        this.items.push(item);
        this.byPath.set(path, item);
      }
      newest = Math.max(newest, item.time);
    }
    this.newest = Math.max(this.newest, newest);
    return newest;
  }

  /** Call it after the last `add`, so that one check does not keep all earlier ones in memory. */
  forgetEarlier(): void {
    this.earlier = undefined;
  }

  /** Whether every path still leads to the same file, which last changed before `time` and has not been mapped. */
  async isOlderThan(time: number): Promise<boolean> {
    const { mountChanges, changes } = this.counters;
    if (this.newest >= time) return false;
    const inDoubt = mountChanges === this.mountChanges ? this.findMoved() : this.items;
    for (const [index, item] of inDoubt.entries()) {
      if (index % FILES_AT_ONCE === FILES_AT_ONCE - 1) await setImmediate();
      const count = changes[item.counter] ?? 0;
      const status = entryAt(item.path);
      if ((status?.ino ?? 0) !== item.inode || timeOf(item.path, status) >= time || this.wasMapped(item))
        return false;
      item.changes = count;
    }
    this.mountChanges = mountChanges;
    return true;
  }

  /** Returns the files that may have been written through a mapping since the last call. */
  takeMapped(): Bytes[] {
    const mapped = this.items.filter((item) => this.wasMapped(item));
    for (const item of mapped) item.mappings = this.counters.mappings[item.counter] as number;
    return mapped.map(({ path }) => path);
  }

  /** This runs for every exec, so it is one loop with no calls. */
  private findMoved(): Item[] {
    const { items } = this;
    const { changes, mappings } = this.counters;
    const moved: Item[] = [];
    for (let index = 0; index < items.length; index++) {
      const item = items[index] as Item;
      const { counter } = item;
      if (
        counter < 0
          ? counter === UNCOUNTED
          : changes[counter] !== item.changes || mappings[counter] !== item.mappings
      )
        moved.push(item);
    }
    return moved;
  }

  private mayHaveChanged({ counter, changes }: Item): boolean {
    if (counter === UNCOUNTED || this.mountChanges !== this.counters.mountChanges) return true;
    return counter >= 0 && this.counters.changes[counter] !== changes;
  }

  private wasMapped({ counter, isDirectory, mappings }: Item): boolean {
    return counter >= 0 && !isDirectory && this.counters.mappings[counter] !== mappings;
  }

  private read(path: Bytes, indexes: CounterIndexes, before: Omit<ChangeCounters, 'mountChanges'>): Item {
    const status = entryAt(path);
    // Replacing a file moves its directory's counter and not its own, so that directory must be evidence too.
    const parent = this.counters === NO_COUNTERS ? undefined : this.byPath.get(dirname(path));
    let counter = UNCOUNTED;
    if (parent && (parent.isDirectory || parent.inode === 0))
      counter = status ? (indexes.of(path, status) ?? UNCOUNTED) : SHOWN_ABOVE;
    return {
      path,
      inode: status?.ino ?? 0,
      isDirectory: status?.isDirectory() ?? false,
      time: timeOf(path, status),
      counter,
      changes: before.changes[counter] ?? 0,
      mappings: before.mappings[counter] ?? 0,
    };
  }
}

function timeOf(path: Bytes, status: Stats | undefined): number {
  return status ? changeTimeOf(status) : changeTime(dirname(path));
}
