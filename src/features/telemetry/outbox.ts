import { isActivity, type JournalEvent } from '../../core/journal/event.js';
import { shortened } from '../../core/journal/queue.js';
import {
  BATCH_CHARACTERS,
  BATCH_EVENTS,
  MAX_WAITING_CHARACTERS,
  MAX_WAITING_EVENTS,
  SHARE_OF_A_TREE,
} from './limits.js';

const ISO_SECOND_LENGTH = '2026-01-31T09:00:00'.length;

/** Returns an event's size in characters, with a floor, so that one limit bounds both count and size. */
function weightOf(key: string): number {
  return Math.max(key.length, Math.ceil(MAX_WAITING_CHARACTERS / MAX_WAITING_EVENTS));
}

function treeOf({ lineage, neighbourhood }: JournalEvent): number {
  return lineage[0] ?? neighbourhood;
}

export function countOf(events: Iterable<JournalEvent>): number {
  let total = 0;
  for (const { count } of events) total += count;
  return total;
}

/**
 * Events that wait for one destination, oldest first. A repeat within the same second adds to the first one's
 * count. Once the queue is half full, it refuses allowed acts and any tree that is over its quota.
 */
export class Outbox {
  private readonly waiting = new Map<string, JournalEvent>();
  private readonly weightByTree = new Map<number, number>();
  private weight = 0;

  get isEmpty(): boolean {
    return this.waiting.size === 0;
  }

  /** Returns the number of waiting events, repeats included. */
  count(): number {
    return countOf(this.waiting.values());
  }

  /** Returns false if the queue had no room for the event. */
  add(whole: JournalEvent): boolean {
    const event = shortened(whole);
    const key = JSON.stringify({ ...event, time: event.time.slice(0, ISO_SECOND_LENGTH), count: 0 });
    const earlier = this.waiting.get(key);
    if (earlier) {
      earlier.count += event.count;
      return true;
    }
    if (!this.hasRoomFor(event, weightOf(key))) return false;
    this.waiting.set(key, event);
    this.charge(event, weightOf(key));
    return true;
  }

  takeBatch(): JournalEvent[] {
    const batch: JournalEvent[] = [];
    let characters = 0;
    for (const [key, event] of this.waiting) {
      this.waiting.delete(key);
      this.charge(event, -weightOf(key));
      characters += key.length;
      if (batch.push(event) >= BATCH_EVENTS || characters >= BATCH_CHARACTERS) break;
    }
    return batch;
  }

  private hasRoomFor(event: JournalEvent, weight: number): boolean {
    if (this.weight + weight <= MAX_WAITING_CHARACTERS / 2) return true;
    if (isActivity(event) || this.weight + weight > MAX_WAITING_CHARACTERS) return false;
    return (this.weightByTree.get(treeOf(event)) ?? 0) < SHARE_OF_A_TREE * MAX_WAITING_CHARACTERS;
  }

  /** Allowed acts do not count against a tree's quota, which is kept for denials. */
  private charge(event: JournalEvent, weight: number): void {
    this.weight += weight;
    if (isActivity(event)) return;
    const total = (this.weightByTree.get(treeOf(event)) ?? 0) + weight;
    if (total > 0) this.weightByTree.set(treeOf(event), total);
    else this.weightByTree.delete(treeOf(event));
  }
}
