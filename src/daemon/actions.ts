/** Runs the applied policy's actions, each in a neighbourhood of its own that lies outside the caller's. */
import { BadArguments, commandLineOf } from '../broker/action/command-line.js';
import { type Job, type JobHooks, NotLaunched, runJob } from '../broker/action/runner.js';
import { ruleOn } from '../broker/grants.js';
import { fetchValue } from '../broker/secret-source.js';
import type { SecretStore } from '../broker/secret-store.js';
import { SecretError } from '../broker/secret-value.js';
import { distrustOf, SYSTEM_PATH } from '../broker/trusted-file.js';
import type { BrokerRequests } from '../control/broker-requests.js';
import { Refusal, type RefusalKind } from '../control/protocol.js';
import { accountOf, uidOf } from '../host/accounts.js';
import { attempt } from '../host/attempt.js';
import type { Caller } from '../kernel/membership.js';
import { TaskList } from '../kernel/task-list.js';
import { ACTION_TAG_PREFIX, isActionTag } from '../neighbourhoods/neighbourhood.js';
import { fromBytes } from '../policy/bytes.js';
import { quote } from '../policy/diagnostics.js';
import type { ActionGrant } from '../policy/model.js';
import { didYouMean } from '../policy/suggest.js';
import { type Entry, isGap, type Receipt } from '../receipts/receipt.js';
import { journalDealing } from './broker-journal.js';
import type { Core } from './daemon.js';
import { standingOf } from './standing.js';

const MAX_RUNNING_PER_USER = 8;
/** A pass finds only what was forked during the last one. */
const MAX_KILL_PASSES = 50;
/** The kernel's clock and this one may differ by a little. */
const CLOCK_ERROR_MS = 1000;

type Outcome = BrokerRequests['do']['result'];

interface Order {
  action: ActionGrant;
  argv: string[];
  caller: Caller;
  /** The user who started the neighbourhood that holds the grant. */
  owner: { uid: number; user: string };
}

export class Actions {
  private readonly running = new Set<Order>();
  private tasks: TaskList | undefined;

  constructor(
    private readonly core: Core,
    private readonly store: SecretStore,
  ) {}

  grantedTo({ neighbourhood }: Caller): ActionGrant[] {
    const standing = standingOf(this.core, neighbourhood);
    return [...this.grants().values()].filter((action) => 'holder' in ruleOn(action, standing));
  }

  async run(caller: Caller, name: string, words: string[], output: JobHooks['output']): Promise<Outcome> {
    const order = this.admit(caller, name, words);
    this.running.add(order);
    try {
      const since = Date.now() - CLOCK_ERROR_MS;
      const job = await this.prepare(order);
      if (this.grants().get(name) !== order.action) throw new NotLaunched('the policy changed meanwhile');
      const ending = await runJob(job, {
        found: (pid) => this.found(order, pid),
        killAll: (id) => this.killAll([id]),
        output,
      });
      return { ...ending, receipt: await this.receiptOf(ending.neighbourhood, since) };
    } catch (error) {
      if (!(error instanceof NotLaunched || error instanceof SecretError)) throw error;
      throw new Refusal('cannot', `"${name}" was not run: ${error.message}`);
    } finally {
      this.running.delete(order);
    }
  }

  /** No action outlasts the daemon that keeps its time limit. */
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
      journalDealing(this.core, caller, { action: 'do', grant: `action ${name}`, target: name, refusal });
      return new Refusal(kind, `"${name}" was not run: ${refusal}`);
    };
    const ruling = ruleOn(action, standingOf(this.core, caller.neighbourhood));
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
    const uid = uidOf(action.user);
    const account = uid === undefined ? undefined : accountOf(uid);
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

  /** It is the owner's, who therefore sees it and its receipts. No rule names its tag. */
  private found({ action: { name, user }, argv, caller, owner }: Order, pid: number): number {
    const { registry, policies } = this.core;
    const neighbourhood = registry.found(
      { pid, uid: owner.uid },
      { tag: `${ACTION_TAG_PREFIX}${name}`, source: 'declared', exe: argv[0] as string, argv: [] },
    );
    policies.bind(neighbourhood);
    const detail = `as ${user}, in neighbourhood ${neighbourhood.id}`;
    journalDealing(this.core, caller, { action: 'do', grant: `action ${name}`, target: name, detail });
    return neighbourhood.id;
  }

  /** By the kernel's list of members, which setsid and a double fork do not leave. */
  private killAll(ids: number[]): void {
    this.tasks ??= new TaskList();
    const killed = new Set<number>();
    for (let pass = 0; pass < MAX_KILL_PASSES; pass++) {
      const members = this.tasks
        .read()
        .filter(({ neighbourhood }) => ids.includes(this.core.registry.get(neighbourhood)?.lineage[0] ?? 0))
        .filter(({ pid }) => !killed.has(pid));
      if (members.length === 0) return;
      for (const { pid } of members) {
        killed.add(pid);
        attempt(() => process.kill(pid, 'SIGKILL'));
      }
    }
  }

  /** Null if it was lost, which the receipts show as a gap. */
  private async receiptOf(neighbourhood: number, since: number): Promise<Receipt | null> {
    let first: Receipt | null = null;
    const take = async (entries: unknown[]): Promise<void> => {
      first ??= (entries as Entry[]).find((entry): entry is Receipt => !isGap(entry)) ?? null;
    };
    await this.core.receipts
      .query(
        'list',
        { scope: { within: neighbourhood, notBefore: since }, since },
        take,
        new AbortController().signal,
      )
      .catch((error: Error) => this.core.faults.report('receipts', error));
    return first;
  }
}
