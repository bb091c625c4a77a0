/** Takes a policy from its text to the kernel, and keeps it there across restarts, boots and changes of the host. */
import { existsSync, mkdirSync, readFileSync, rmSync, statSync } from 'node:fs';
import { POLICY_SLOTS, type PolicySlot } from '../../abi/generated.js';
import { attempt } from '../../base/attempt.js';
import { type Bytes, fromBytes, toBytes } from '../../base/bytes.js';
import { Turns } from '../../base/turns.js';
import { Refusal } from '../../control/protocol.js';
import type { Policy } from '../../policy/model.js';
import { APPLIED_POLICY, CONFIG_DIRECTORY, DRY_RUN_POLICY, LAST_GOOD_TABLES } from '../../sys/locations.js';
import { finishStoring, prepareFile, syncDirectory } from '../../sys/stored.js';
import type { Faults } from '../faults.js';
import type { Service } from '../service.js';
import type { Accounts } from '../survey/accounts.js';
import type { Survey } from '../survey/survey.js';
import type { Surveyor } from '../survey/surveyor.js';
import { CLOSED_POLICY } from './closed-policy.js';
import { Compiler } from './compiler/compiler.js';
import type { Image } from './compiler/images.js';
import { type Generation, type GenerationSource, isSameHost } from './generation.js';
import { readLastGood, writeLastGood } from './last-good.js';
import type { MatchTables } from './match-tables.js';
import { parsePolicy } from './parse.js';
import type { Policies } from './policies.js';

const STORED: Record<PolicySlot, string> = { applied: APPLIED_POLICY, 'dry-run': DRY_RUN_POLICY };

type PolicyOrigin = Omit<GenerationSource, 'host' | 'accounts'>;

/** Returns the file that the applied policy came from, unless that is the stored copy, as after a reboot. */
function originalFile({ layer: slot, file }: PolicyOrigin): Bytes | undefined {
  return slot === 'applied' && file !== APPLIED_POLICY ? toBytes(file) : undefined;
}

interface Parts {
  accounts: Accounts;
  faults: Faults;
  matchTables: MatchTables;
  policies: Policies;
  surveyor: Surveyor;
}

interface Loading {
  /** Loads the tables for the host as it was last seen, if that is known, and leaves the survey for later. */
  isQuick?: boolean;
  /** Called just before the swap. Returns what to do just after it. */
  store?(): () => void;
}

export class PolicyLoader implements Service {
  private readonly compiler = new Compiler();
  private readonly live = new Map<PolicySlot, Survey>();
  private pending?: Survey;
  private layerTags?: string[];
  private lastGood?: { source: GenerationSource; image?: Image };
  /** An administrator's change may wait long for homes, so users' refreshes queue only for `installs`. */
  private readonly changes = new Turns();
  private readonly installs = new Turns();

  constructor(private readonly parts: Parts) {}

  /** The ring may hold events from both of the previous daemon's policies, so both are read first. */
  async start(): Promise<void> {
    const { faults, policies } = this.parts;
    const failed = (slot: PolicySlot) => (error: Error) =>
      faults.report(`${slot} policy`, error, { lasting: true });
    this.lastGood = readLastGood(LAST_GOOD_TABLES);
    if (this.lastGood?.image) this.compiler.remember(this.lastGood.source, this.lastGood.image);
    const build = (source: GenerationSource) =>
      Promise.all([parsePolicy(source.text), this.compiler.imageOf(source)]);
    for (const slot of POLICY_SLOTS) await policies.recall(slot, build).catch(failed(slot));
    policies.areRecalled = true;
    this.layerTags = (policies.get('applied') ?? this.lastGood)?.source.host.layerTags;
    for (const slot of POLICY_SLOTS) await this.resume(slot, { isQuick: true }).catch(failed(slot));
  }

  stop(): Promise<void> {
    return this.compiler.stop();
  }

  /** Those of the live policies, and of one that is being loaded. */
  surveys(): Survey[] {
    return [...new Set([...this.live.values(), ...(this.pending ? [this.pending] : [])])];
  }

  isLive(survey: Survey): boolean {
    return [...this.live.values()].includes(survey);
  }

  /**
   * Rebuilds the tables, since the previous daemon may have been another release. After a reboot, loads the
   * stored policy, and needs no room on the disk.
   */
  resume(slot: PolicySlot, { isQuick = false } = {}): Promise<void> {
    return this.changes.take(async () => {
      const { policies, surveyor } = this.parts;
      const file = STORED[slot];
      surveyor.recall();
      const recalled = policies.get(slot);
      if (recalled && !recalled.source.standsIn) {
        finishStoring(file, recalled.source.text);
        return void (await this.load(recalled.source, recalled.policy, { isQuick }));
      }
      if (!existsSync(file)) return;
      try {
        const text = readFileSync(file, 'utf8');
        const origin = { layer: slot, text, file, appliedAt: statSync(file).mtime.toISOString() };
        await this.load(origin, await parsePolicy(text), { isQuick });
      } catch (error) {
        const cause = `${file}, ${(error as Error).message}`;
        const outcome =
          slot === 'applied' && (recalled || !policies.isLoaded(slot)) ? await this.standIn(cause) : '';
        throw error instanceof Refusal
          ? new Refusal(error.kind, cause + outcome)
          : new Error(cause + outcome);
      }
    });
  }

  /**
   * Returns whether anything changed: the text, its stored copy, or the homes and links that the tables
   * cover. If this throws before the swap, the old policy is still in force and still stored.
   */
  apply(slot: PolicySlot, text: string, file: string, policy: Policy): Promise<boolean> {
    return this.changes.take(async () => {
      const before = this.parts.policies.get(slot)?.source;
      if (
        before?.text === text &&
        !before.standsIn &&
        attempt(() => readFileSync(STORED[slot], 'utf8')) === text
      )
        return !isSameHost(before.host, (await this.load({ ...before, file }, policy)).source.host);

      const store = (): (() => void) => {
        mkdirSync(CONFIG_DIRECTORY, { recursive: true, mode: 0o755 });
        const putInPlace = prepareFile(STORED[slot], text, 0o644);
        return () => {
          putInPlace();
          syncDirectory(CONFIG_DIRECTORY);
        };
      };
      try {
        await this.load({ layer: slot, text, file, appliedAt: new Date().toISOString() }, policy, { store });
      } finally {
        rmSync(`${STORED[slot]}.new`, { force: true });
      }
      return true;
    });
  }

  /** Returns whether a dry run was loaded. */
  endDryRun(): Promise<boolean> {
    const end = (): boolean => {
      rmSync(DRY_RUN_POLICY, { force: true });
      this.live.delete('dry-run');
      return this.parts.policies.endDryRun();
    };
    return this.changes.take(() => this.installs.take(end));
  }

  /** Has the kernel give these harnesses' tags too, since layers name them. */
  async matchForLayers(tags: string[]): Promise<void> {
    if (tags.join() === (this.layerTags ?? []).join()) return;
    this.layerTags = tags.length > 0 ? tags : undefined;
    await this.refresh();
  }

  /** Compiles again if a home, a symbolic link or a moved location that a policy depends on has changed. */
  refresh(): Promise<void> {
    return this.installs.take(async () => {
      const { matchTables, policies } = this.parts;
      for (const [slot, survey] of this.live) {
        const { source, policy } = policies.get(slot) as Generation;
        const { host, accounts, installed } = this.snapshotOf(survey);
        if (isSameHost(host, source.host)) matchTables.setHomes(host.homes, accounts);
        else await this.install(source, policy, survey);
        installed();
      }
    });
  }

  private snapshotOf(survey: Survey): ReturnType<Survey['snapshot']> {
    const { host, ...rest } = survey.snapshot();
    return { ...rest, host: { ...host, layerTags: this.layerTags } };
  }

  private async load(
    origin: PolicyOrigin,
    policy: Policy,
    { isQuick, store }: Loading = {},
  ): Promise<Generation> {
    const { policies, surveyor } = this.parts;
    const survey = surveyor.begin(origin.text, policy, originalFile(origin));
    const earlier = (policies.get(origin.layer) ?? policies.get('applied') ?? this.lastGood)?.source;
    if (earlier) survey.inherit(earlier.host, earlier.accounts ?? []);
    const isKnown =
      origin.standsIn !== undefined || (earlier?.text === origin.text && earlier.accounts !== undefined);
    this.pending = survey;
    try {
      if (!isQuick || !isKnown) await surveyor.searchAll(survey);
      const generation = await this.installs.take(() => this.install(origin, policy, survey, store));
      surveyor.rememberPolicyFile(originalFile(origin));
      policies.prove(generation);
      return generation;
    } finally {
      this.pending = undefined;
    }
  }

  private async install(
    origin: PolicyOrigin,
    policy: Policy,
    survey: Survey,
    store?: Loading['store'],
  ): Promise<Generation> {
    const { host, accounts, installed } = this.snapshotOf(survey);
    const source = { ...origin, host, accounts };
    const image = await this.compiler.imageOf(source);
    const finishStore = store?.();
    const generation = this.parts.policies.install(source, policy, image);
    this.live.set(source.layer, survey);
    installed();
    finishStore?.();
    this.reportOverflow(generation);
    if (source.layer === 'applied' && !source.standsIn) await this.keep(source, image);
    return generation;
  }

  /** Without the file a boot compiles the stored policy, so a full disk is no reason to fail. */
  private async keep(source: GenerationSource, image: Image): Promise<void> {
    if (this.lastGood?.image === image) return;
    try {
      await writeLastGood(LAST_GOOD_TABLES, source, image);
      this.lastGood = { source, image };
      this.parts.faults.clear('tables for the next boot');
    } catch (error) {
      this.parts.faults.report('tables for the next boot', error as Error);
    }
  }

  /** Loads the last good policy or, failing that, one under which no known agent can start. Says which. */
  private async standIn(cause: string): Promise<string> {
    const load = async (text: string, appliedAt: string): Promise<void> => {
      const origin = { layer: 'applied' as const, text, file: APPLIED_POLICY, appliedAt, standsIn: cause };
      await this.load(origin, await parsePolicy(text), { isQuick: true });
    };
    const last = this.lastGood?.source;
    if (
      last &&
      (await load(last.text, last.appliedAt).then(
        () => true,
        () => false,
      ))
    )
      return '. The last policy that loaded is in force instead';
    await load(CLOSED_POLICY, new Date().toISOString());
    return '. No known agent can start until a policy is applied';
  }

  private reportOverflow({ compiled: { overflow }, source }: Generation): void {
    const { accounts, faults } = this.parts;
    const subject = `links under the ${source.layer} policy`;
    faults.clear(subject);
    if (overflow.uids.length === 0) return;
    const nameOf = (uid: number): string =>
      source.accounts?.find((each) => each.uid === uid)?.user ?? accounts.known(uid).user;
    const [first, ...others] = overflow.directories.map(fromBytes);
    const where = `${first}${others.length > 0 ? ` and ${others.length} more` : ''}`;
    const outcome = overflow.gate
      ? `their agents may not use ${where}`
      : `the targets in ${where} are not protected, since the policy leaves no gate free`;
    const message = `too many links lead from the protected paths of ${overflow.uids.map(nameOf).join(', ')}, so ${outcome}`;
    faults.report(subject, new Error(message), { lasting: true });
  }
}
