/** The daemon's survey helpers. A home, a process or a directory service that hangs stops only one of them. */
import { fromBytes } from '../../../base/bytes.js';
import type { Body, Result } from '../../../sys/helper/channel.js';
import type { Helper } from '../../../sys/helper/helper.js';
import { type JobOptions, Pool } from '../../../sys/helper/pool.js';
import { startProcess } from '../../../sys/helper/start.js';
import { builtFile } from '../../../sys/locations.js';
import { frugalFlags } from '../../../sys/node-flags.js';
import type { Faults } from '../../faults.js';
import type { Service } from '../../service.js';
import {
  type AreaQuestion,
  type Findings,
  REMEMBERED_POLICIES,
  REPLIES,
  type SurveyCalls,
} from './protocol.js';

export const ANSWER_MS = 20_000;
const PARSE_MS = 120_000;
/** Thousands of links, each with two long paths. */
const MAX_REPLY_LENGTH = 64 << 20;
const POOL = { patienceMs: { blocked: 200, running: 3000 }, pauseMs: 10_000 };

export interface NumberedPolicy {
  number: number;
  text: string;
}

/** The owner of the work on a user's account and processes. Work on a home has the home's path as its owner. */
export function userOwner(uid: number): string {
  return `uid ${uid}`;
}

export class SurveyHelpers implements Service {
  private readonly pool: Pool<SurveyCalls>;
  private readonly learned = new WeakMap<Helper<SurveyCalls>, number[]>();
  private lastPolicy?: NumberedPolicy;

  constructor(faults: Faults) {
    const start = (): Helper<SurveyCalls> =>
      startProcess({
        name: 'the helper that read it',
        entry: builtFile('core/survey/helper/main.js'),
        nodeFlags: frugalFlags(2),
        maxMessageLength: MAX_REPLY_LENGTH,
        replies: REPLIES,
      });
    const stalled = (owner: string, error: Error | undefined): void => {
      const subject = `reading ${fromBytes(owner)}`;
      faults.clear(subject);
      if (!error) return;
      const message = `${error.message}, so what was last known of it holds`;
      faults.report(subject, new Error(message), { lasting: true });
    };
    const warmUp = async (helper: Helper<SurveyCalls>) =>
      this.lastPolicy && this.teach(helper, this.lastPolicy);
    this.pool = new Pool(start, { ...POOL, stalled, warmUp });
  }

  ask<Name extends keyof SurveyCalls>(
    owner: string,
    name: Name,
    body: Body<SurveyCalls, Name>,
    options?: JobOptions,
  ): Promise<Result<SurveyCalls, Name>> {
    return this.pool.run(
      owner,
      (helper) => helper.call(name, body, name === 'compileLayer' ? PARSE_MS : ANSWER_MS),
      options,
    );
  }

  /** `question` is called as the search begins, so that searches which wait together can be one. */
  search(
    owner: string,
    policy: NumberedPolicy,
    question: () => Omit<AreaQuestion, 'policy'>,
    options: JobOptions,
  ): Promise<Findings> {
    this.lastPolicy = policy;
    const work = async (helper: Helper<SurveyCalls>): Promise<Findings> => {
      await this.teach(helper, policy);
      return helper.call('searchArea', { ...question(), policy: policy.number }, ANSWER_MS);
    };
    return this.pool.run(owner, work, options);
  }

  isStalled(owner: string): boolean {
    return this.pool.stalledOwners().includes(owner);
  }

  stalledUsers(): number[] {
    return this.pool
      .stalledOwners()
      .flatMap((owner) => (owner.startsWith('uid ') ? Number(owner.slice(4)) : []));
  }

  tick(): void {
    this.pool.tick();
  }

  stop(): void {
    this.pool.stop();
  }

  private async teach(helper: Helper<SurveyCalls>, policy: NumberedPolicy): Promise<void> {
    const known = this.learned.get(helper) ?? [];
    if (known.includes(policy.number)) return;
    await helper.call('learnPolicy', policy, PARSE_MS);
    this.learned.set(helper, [...known, policy.number].slice(-REMEMBERED_POLICIES));
  }
}
