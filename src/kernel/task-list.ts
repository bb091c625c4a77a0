/** The kernel's list of running tasks, and moving them between neighbourhoods. */
import { readFileSync } from 'node:fs';
import { words } from './encoding.js';
import { MATCH_STRUCTS, MAX_MOVES } from './match-abi.js';
import { openMap, pinnedLink } from './programs.js';

const { task_row: ROW, move: MOVE } = MATCH_STRUCTS;

/** A thread. All but `neighbourhood` are its process's. */
export interface Task {
  pid: number;
  /** With the pid, it names the process for good. */
  started: bigint;
  parent: number;
  uid: number;
  /** 0 for none. */
  neighbourhood: number;
}

export class TaskList {
  private readonly moves = openMap('moves');
  private readonly iterator = pinnedLink('list_tasks');

  constructor() {
    this.forgetMoves();
  }

  /** Threads of one process that are in the same neighbourhood give one row. */
  read(): Task[] {
    const rows = readFileSync(this.iterator);
    const tasks = new Map<string, Task>();
    for (let at = 0; at < rows.length; at += ROW.size) {
      const task = {
        pid: rows.readUInt32LE(at + ROW.pid),
        started: rows.readBigUInt64LE(at + ROW.started),
        parent: rows.readUInt32LE(at + ROW.parent),
        uid: rows.readUInt32LE(at + ROW.uid),
        neighbourhood: rows.readUInt32LE(at + ROW.neighbourhood),
      };
      tasks.set(`${task.pid} ${task.neighbourhood}`, task);
    }
    return [...tasks.values()];
  }

  /** A task that has moved or ended since it was read is passed over. */
  move(moves: { task: Task; to: number }[]): void {
    try {
      for (const { task, to } of moves.slice(0, MAX_MOVES)) {
        const record = Buffer.alloc(MOVE.size);
        record.writeBigUInt64LE(task.started, MOVE.started);
        words(task.neighbourhood, to).copy(record, MOVE.from);
        this.moves.set(words(task.pid), record);
      }
      readFileSync(this.iterator);
    } finally {
      this.forgetMoves();
    }
  }

  private forgetMoves(): void {
    for (const key of this.moves.keys()) this.moves.delete(key);
  }
}
