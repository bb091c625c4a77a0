/** Follows one layer's file: reads each version, has a helper compile it, and puts it in the kernel. */
import { setTimeout } from 'node:timers/promises';
import { deserialize } from 'node:v8';
import { type Bytes, fromBytes } from '../../base/bytes.js';
import type { RateLimit } from '../../base/rate-limit.js';
import { Turns } from '../../base/turns.js';
import { Refusal } from '../../control/protocol.js';
import type { Needs } from '../../core/core.js';
import { readImage } from '../../core/generations/compiler/images.js';
import { Generation } from '../../core/generations/generation.js';
import { parsePolicy } from '../../core/generations/parse.js';
import { userOwner } from '../../core/survey/helper/client.js';
import type { LayerAnswer, LayerQuestion } from '../../core/survey/helper/protocol.js';
import { layerKind, withKeptRules } from '../../policy/layers.js';
import { LIMITS } from '../../policy/limits.js';
import type { ExactAct, Policy } from '../../policy/model.js';
import {
  allowedAfter,
  digestOfWaiting,
  type LayerRecord,
  MAX_EARLIER_VERSIONS,
  versionsToKeep,
} from './record.js';
import type { LayerStore } from './store.js';

/** A change's writers are known only once it has settled, which takes a removal a second. Until then it is read again. */
const REREADING = { times: 8, pauseMs: 300 };

/** What the layers need of the configuration store. */
export interface LayerFiles {
  readLayer(
    path: Bytes,
    uid: number,
    options: { follow: boolean; maxBytes: number },
  ): Promise<{ text: string; contents?: string; problem?: string }>;
}

export interface FollowerParts extends Needs<'faults' | 'helpers' | 'policies'> {
  files: LayerFiles;
  store: LayerStore;
  /** Each change costs a compile, and may empty the kernel's cache of verdicts. */
  changes: RateLimit<number>;
  changed(layer: FollowedLayer): void;
}

type Compiled = Exclude<LayerAnswer, { problem: string }>;

export class FollowedLayer {
  /** Why the file as it now is was not loaded. It may quote the file. */
  problem?: string;
  /** The items of `allow` in the version that is in force. */
  private allow: Policy['allow'] = new Map();
  private readonly turns = new Turns();
  private waiting?: Promise<void>;
  /** The last text that did not load, so that each start does not try it again. */
  private refused?: { text: string; problem: string; under: Policy };
  private stored: string;
  private refreshes = 0;

  constructor(
    public record: LayerRecord,
    private readonly parts: FollowerParts,
  ) {
    this.stored = JSON.stringify(record);
  }

  get generation(): Generation | undefined {
    return this.parts.policies.layers.get(this.record)?.generation;
  }

  /** There is no file, and nothing is left of one. */
  get isVacant(): boolean {
    return this.record.text === '' && this.record.earlier.length === 0 && !this.problem;
  }

  get isIdle(): boolean {
    return this.refreshes === 0;
  }

  /** The standing approvals that are in force, with their paths as written. */
  get approvals(): ExactAct[] {
    return this.record.allowed.flatMap((item) => this.allow.get(item) ?? []);
  }

  /** Notes that the file now has these contents. */
  see(contents: string | undefined, isByUser: boolean): boolean {
    const { record } = this;
    if (contents === record.seen) return false;
    record.seen = contents;
    record.isTainted ||= !isByUser;
    return true;
  }

  /** Resolves once a reading that began after this call is in force. Never rejects. */
  refresh({ reads = true } = {}): Promise<void> {
    if (!reads) return this.inTurn(() => this.load());
    this.waiting ??= this.inTurn(() => {
      this.waiting = undefined;
      return this.follow();
    });
    return this.waiting;
  }

  /** `digest` is of what the person was shown. */
  async trust(digest: string): Promise<void> {
    await this.refresh();
    await this.turns.take(async () => {
      const { record } = this;
      if (digestOfWaiting(record) !== digest)
        throw new Refusal('usage', `${fromBytes(record.file)} has changed since it was shown`);
      const trusted = { ...record, earlier: [], allowed: record.written };
      this.parts.store.write(trusted);
      this.record = trusted;
      await this.load();
    });
  }

  untrust(): Promise<void> {
    return this.turns.take(() => {
      this.record.allowed = [];
      this.parts.changed(this);
      this.parts.store.write(this.record);
    });
  }

  private async inTurn(work: () => Promise<void>): Promise<void> {
    this.refreshes++;
    await this.turns.take(work).catch(({ message }: Error) => {
      this.problem = `it could not be loaded: ${message}`;
    });
    this.refreshes--;
    this.save();
  }

  private save(): void {
    const { faults, store } = this.parts;
    const { record } = this;
    const current = JSON.stringify(record);
    if (current === this.stored && !this.isVacant) return;
    faults.attempt('stored layers', () => {
      if (this.isVacant) store.remove(record);
      else store.write(record);
      this.stored = current;
    });
  }

  private async read(): ReturnType<LayerFiles['readLayer']> {
    const { file, uid } = this.record;
    // A link in a home is its user's doing. One in a project may have come with a clone.
    const options = { follow: layerKind(this.record) === 'user', maxBytes: LIMITS.layer.fileBytes };
    for (let left = REREADING.times; ; left--) {
      const reading = await this.parts.files.readLayer(file, uid, options);
      if (reading.problem || reading.contents === this.record.seen) return reading;
      if (left === 0) {
        this.see(reading.contents, false);
        return reading;
      }
      await setTimeout(REREADING.pauseMs);
    }
  }

  private async follow(): Promise<void> {
    const { text, contents, problem } = await this.read();
    const isNew = !problem && text !== this.record.text;
    this.problem = problem ?? (isNew ? await this.adopt(text) : undefined);
    // If the file has changed again meanwhile, its writers still count.
    if (!this.problem && this.record.seen === contents) this.record.isTainted = false;
    if (!isNew || this.problem) await this.load();
  }

  /** Puts a new version in force, or returns what is wrong with it. */
  private async adopt(text: string): Promise<string | undefined> {
    const { changes, policies } = this.parts;
    const machine = policies.get('applied')?.policy;
    if (!machine) return undefined;
    if (this.refused?.text === text && this.refused.under === machine) return this.refused.problem;
    const before = { ...this.record };
    await changes.wait(before.uid);
    changes.spend(before.uid);
    const answer = await this.compile({ text, isNew: true, earlier: versionsToKeep(before) }, machine);
    if ('problem' in answer) {
      this.refused = { text, problem: answer.problem, under: machine };
      return answer.problem;
    }
    if (answer.earlier.length > MAX_EARLIER_VERSIONS)
      return 'too many changes to it wait for "agentguard config trust"';
    const policy = await this.parse(text, answer, machine);
    const written = [...policy.allow.keys()];
    this.install(policy, answer);
    Object.assign(this.record, {
      text,
      earlier: answer.earlier,
      written,
      allowed: allowedAfter(before, written),
    });
    this.parts.changed(this);
    return undefined;
  }

  /** Puts the recorded version in force, with the links that its paths now lead through. */
  private async load(): Promise<void> {
    const machine = this.parts.policies.get('applied')?.policy;
    const { text, earlier } = this.record;
    if (!machine) return;
    if (text === '' && earlier.length === 0) {
      this.parts.policies.layers.remove(this.record);
    } else {
      const answer = await this.compile({ text, isNew: false, earlier }, machine);
      if ('problem' in answer) throw new Error(answer.problem);
      const { generation } = this;
      this.install(
        answer.image || !generation ? await this.parse(text, answer, machine) : generation.policy,
        answer,
      );
    }
    this.parts.changed(this);
  }

  private compile(
    versions: Pick<LayerQuestion, 'text' | 'isNew' | 'earlier'>,
    { tags }: Policy,
  ): Promise<LayerAnswer> {
    const { helpers, policies } = this.parts;
    const { uid, home } = this.record;
    const question: LayerQuestion = {
      ...versions,
      home,
      tags: [...tags].map(([name, { isHarness }]) => [name, { match: [], isHarness }]),
      known: this.generation && !versions.isNew ? policies.layers.get(this.record)?.digest : undefined,
    };
    return helpers.ask(`layers of ${userOwner(uid)}`, 'compileLayer', question, { urgent: true });
  }

  /** The helper has found these texts to be within a layer's limits, so they are quick to parse. */
  private async parse(text: string, { earlier, kept }: Compiled, machine: Policy): Promise<Policy> {
    const [current, ...old] = await Promise.all([text, ...earlier].map((each) => parsePolicy(each, machine)));
    return withKeptRules(old, current as Policy, kept);
  }

  private install(policy: Policy, { digest, host, image }: Compiled): void {
    const { policies } = this.parts;
    const { source, compiled: machine, policy: machines } = policies.get('applied') as Generation;
    const { uid, workspace, file } = this.record;
    const layer = { uid, workspace, file, onlyAudits: !machine.enforces };
    const held = this.generation;
    this.allow = policy.allow;
    if (!image && held?.policy.classifier === machines.classifier && held.onlyAudits === layer.onlyAudits)
      return;
    const compiled = image
      ? readImage(deserialize(Buffer.from(image, 'base64')), policy)
      : (held as Generation).compiled;
    const own = { ...source, text: '', file: fromBytes(file), host };
    policies.layers.install(
      { uid, workspace, file },
      digest,
      (id) => new Generation(id, own, { ...policy, classifier: machines.classifier }, compiled, layer),
    );
  }
}
