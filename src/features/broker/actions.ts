/** Runs the applied policy's actions, each in a neighbourhood of its own that lies outside the caller's. */
import { fromBytes } from '../../base/bytes.js';
import { didYouMean } from '../../base/did-you-mean.js';
import { Refusal, type RefusalKind } from '../../control/protocol.js';
import type { Needs } from '../../core/core.js';
import { ACTION_TAG_PREFIX, isActionTag } from '../../core/neighbourhoods/neighbourhood.js';
import type { Caller } from '../../kernel/membership.js';
import { quote } from '../../policy/diagnostics.js';
import type { ActionGrant } from '../../policy/model.js';
import { SYSTEM_PATH } from '../../sys/spawn.js';
import { BadArguments, commandLineOf } from './action/command-line.js';
import { type Ending, type Job, type JobHooks, NotLaunched, runJob } from './action/runner.js';
import { applicantOf } from './applicant.js';
import { audit } from './audit.js';
import { ruleOn } from './grants.js';
import { fetchValue } from './secret-source.js';
import type { SecretStore } from './secret-store.js';
import { SecretError } from './secret-value.js';
import { distrustOf } from './trusted-file.js';

const MAX_RUNNING_PER_USER = 8;
/** Each pass after the first finds only processes that were forked during the one before. */
const MAX_KILL_PASSES = 50;

interface Order {
  action: ActionGrant;
  argv: string[];
  caller: Caller;
  /** The user who started the neighbourhood that holds the grant. */
  owner: { uid: number; user: string };
}

export class Actions {
  private readonly running = new Set<Order>();

  constructor(
    private readonly core: Needs<
      'accounts' | 'adoption' | 'faults' | 'halts' | 'journal' | 'policies' | 'registry' | 'tasks'
    >,
    private readonly store: SecretStore,
  ) {}

  grantedTo({ neighbourhood }: Caller): ActionGrant[] {
    const applicant = applicantOf(this.core, neighbourhood);
    return [...this.grants().values()].filter((action) => 'holder' in ruleOn(action, applicant));
  }

  async run(caller: Caller, name: string, words: string[], output: JobHooks['output']): Promise<Ending> {
    const order = this.admit(caller, name, words);
    this.running.add(order);
    try {
      const job = await this.prepare(order);
      if (this.grants().get(name) !== order.action) throw new NotLaunched('the policy changed meanwhile');
      return await runJob(job, {
        create: (pid) => this.create(order, pid),
        killAll: (id) => this.killAll([id]),
        output,
      });
    } catch (error) {
      if (!(error instanceof NotLaunched || error instanceof SecretError)) throw error;
      throw new Refusal('cannot', `"${name}" was not run: ${error.message}`);
    } finally {
      this.running.delete(order);
    }
  }

  /** Kills all actions, since none may outlive the daemon that enforces its time limit. */
  killLeftovers(): void {
    const ids = this.core.registry.all().flatMap(({ id, tag }) => (isActionTag(tag) ? id : []));
    if (ids.length > 0) this.killAll(ids);
  }

  private grants(): Map<string, ActionGrant> {
    return this.core.policies.get('applied')?.policy.actions ?? new Map();
  }

  private admit(caller: Caller, name: string, words: string[]): Order {
    const grants = this.grants();
    const action = grants.get(name);
    if (!action) {
      const hint = grants.size > 0 ? `; ${didYouMean(name, grants.keys(), 'it has')}` : '';
      throw new Refusal('usage', `the applied policy has no action ${quote(name)}${hint}`);
    }
    const refused = (kind: RefusalKind, refusal: string): Refusal => {
      audit(this.core, caller, { action: 'do', grant: `action ${name}`, target: name, refusal });
      return new Refusal(kind, `"${name}" was not run: ${refusal}`);
    };
    const ruling = ruleOn(action, applicantOf(this.core, caller.neighbourhood));
    if ('refusal' in ruling) throw refused('no', ruling.refusal);
    if (
      [...this.running].filter(({ owner }) => owner.uid === ruling.holder.uid).length >= MAX_RUNNING_PER_USER
    )
      throw refused('cannot', `a user may run at most ${MAX_RUNNING_PER_USER} actions at once`);
    try {
      return { action, argv: commandLineOf(action, words), caller, owner: ruling.holder };
    } catch (error) {
      throw error instanceof BadArguments ? refused('usage', error.message) : error;
    }
  }

  private async prepare({ action, argv, owner }: Order): Promise<Job> {
    const distrust = distrustOf(argv[0] as string);
    if (distrust) throw new NotLaunched(distrust);
    const account = await this.core.accounts.named(action.user);
    if (!account || account.groups.length === 0)
      throw new NotLaunched(`this machine has no user ${action.user}`);
    const secrets = await Promise.all(
      action.secrets.map(async ([, name]) => fetchValue(this.store.read(name))),
    );
    const variables = new Map([
      ['PATH', SYSTEM_PATH],
      ['HOME', fromBytes(account.home ?? '/')],
      ['USER', account.user],
      ['LOGNAME', account.user],
      ['LANG', 'C.UTF-8'],
      ['AGENTGUARD_CALLER', owner.user],
      ...action.secrets.map(([variable], index): [string, string] => [variable, secrets[index] as string]),
    ]);
    const environment = [...variables].map(([variable, value]) => `${variable}=${value}`);
    const { groups } = account;
    return { uid: account.uid, groups, argv, environment, secrets, timeoutMs: action.timeoutSeconds * 1000 };
  }

  /** Creates the action's neighbourhood under the owner's uid, so that the owner sees its receipts. */
  private create({ action: { name, user }, argv, caller, owner }: Order, pid: number): number {
    const { accounts, registry, policies } = this.core;
    const neighbourhood = registry.create(
      { pid, uid: owner.uid },
      {
        tag: `${ACTION_TAG_PREFIX}${name}`,
        source: 'declared',
        exe: argv[0] as string,
        argv: [],
        account: accounts.known(owner.uid),
      },
    );
    policies.bind(neighbourhood);
    const detail = `as ${user}, in neighbourhood ${neighbourhood.id}`;
    audit(this.core, caller, { action: 'do', grant: `action ${name}`, target: name, detail });
    return neighbourhood.id;
  }

  /** Kills by neighbourhood membership, which neither setsid nor a chain of forks escapes. */
  private killAll(ids: number[]): void {
    const { adoption, halts, tasks } = this.core;
    const killed = new Set<number>();
    const killMembers = async (): Promise<void> => {
      for (let pass = 0; pass < MAX_KILL_PASSES; pass++) {
        const members = tasks
          .read()
          .filter(({ neighbourhood }) => ids.includes(adoption.find(neighbourhood)?.lineage[0] ?? 0))
          .filter(({ pid }) => !killed.has(pid));
        if (members.length === 0) return;
        for (const { pid } of members) killed.add(pid);
        halts.signal(members, 'SIGKILL');
      }
    };
    halts.during(ids, 'SIGKILL', killMembers).catch((error) => this.core.faults.report('actions', error));
  }
}
