/** Where approvals are kept. A project's outlast a reboot; a tree's need outlast only the daemon. */
import { readFileSync } from 'node:fs';
import * as v from 'valibot';
import { addon } from '../../sys/addon.js';
import { Handover } from '../../sys/stored.js';
import { VersionedFile } from '../../sys/versioned-file.js';
import type { Approval } from './approval.js';

const VERSION = 1;
/** Ids are stored this far ahead, so that few requests cost a write and none repeats an id after a reboot. */
const RESERVED_IDS = 100;
const BOOT = readFileSync('/proc/sys/kernel/random/boot_id', 'utf8').trim();

const [text, number] = [v.string(), v.number()];
const CONTENTS = v.object({
  reservedId: number,
  approvals: v.array(
    v.object({
      id: number,
      uid: number,
      workspace: text,
      act: v.object({
        verb: v.picklist(['read', 'write', 'run', 'connect', 'listen', 'become root', 'use']),
        target: v.variant('kind', [
          v.object({ kind: v.literal('path'), path: text }),
          v.object({ kind: v.literal('abstract'), name: text }),
          v.object({ kind: v.literal('host'), host: text, ports: v.array(number) }),
          v.object({ kind: v.literal('request'), secret: text, request: text }),
        ]),
      }),
      rules: v.array(v.object({ layer: text, id: text, ask: v.union([v.literal(true), text]) })),
      by: text,
      time: text,
      expires: v.optional(number),
      deadline: v.optional(v.object({ boot: text, ms: number })),
    }),
  ),
});

export function bootMs(): number {
  return Number(addon().bootTime() / 1_000_000n);
}

export function endingIn(ms: number | undefined): Pick<Approval, 'expires' | 'deadline'> {
  return ms === undefined ? {} : { expires: Date.now() + ms, deadline: { boot: BOOT, ms: bootMs() + ms } };
}

function forThisBoot(approval: Approval): Approval {
  const { expires, deadline } = approval;
  return expires === undefined || deadline?.boot === BOOT
    ? approval
    : { ...approval, ...endingIn(expires - Date.now()) };
}

export class ApprovalStore {
  private readonly file: VersionedFile<{ reservedId: number; approvals: Approval[] }>;
  private readonly handover = new Handover<Approval>('approvals');
  private lasting: Approval[];
  private reservedId: number;
  private lastId: number;

  /** `lastId` is the last one that an earlier daemon gave out in this boot. */
  constructor(path: string, lastId: number | undefined) {
    this.file = new VersionedFile(path, VERSION, CONTENTS);
    this.lasting = (this.file.initial?.approvals ?? []).map(forThisBoot);
    this.reservedId = this.file.initial?.reservedId ?? 0;
    this.lastId = Math.max(lastId ?? this.reservedId, ...this.all().map(({ id }) => id));
  }

  get fault(): Error | undefined {
    return this.file.fault;
  }

  all(): Approval[] {
    return [...this.lasting, ...this.handover.readAll().values()];
  }

  /** Requests and approvals share one sequence. On a full disk an id is still unique until the next boot. */
  nextId(failed: (error: Error) => void): number {
    if (++this.lastId <= this.reservedId) return this.lastId;
    this.reservedId = this.lastId + RESERVED_IDS - 1;
    try {
      this.write(this.lasting);
    } catch (error) {
      failed(error as Error);
    }
    return this.lastId;
  }

  /** If this throws, nothing has changed. */
  add(approval: Approval): void {
    if (approval.tree === undefined) this.write([...this.lasting, approval]);
    else this.handover.write(approval.id, approval);
  }

  /** If this throws, the next write that succeeds leaves them out. */
  remove(approvals: Approval[]): void {
    for (const { id, tree } of approvals) if (tree !== undefined) this.handover.remove(id);
    if (approvals.every(({ tree }) => tree !== undefined)) return;
    this.lasting = this.lasting.filter((each) => !approvals.includes(each));
    this.write(this.lasting);
  }

  private write(approvals: Approval[]): void {
    this.file.write({ reservedId: this.reservedId, approvals });
    this.lasting = approvals;
  }
}
