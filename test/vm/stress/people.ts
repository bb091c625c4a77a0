/** What people do between the differential test's turns: they write layers, and answer requests. */
import { formatAddress, parseAddress } from '../../../src/base/address.js';
import { toBytes } from '../../../src/base/bytes.js';
import type { ApprovalView, RequestView } from '../../../src/features/approvals/views.js';
import { addressesOfHost } from '../../../src/policy/exact-act.js';
import type { Target } from '../../../src/policy/model.js';
import { loadPolicy } from '../../../src/policy/read/load.js';
import { isWithin } from '../../../src/sys/real-path.js';
import { policyOf } from '../../policy/support.js';
import { type Guard, py } from '../support/guard.js';
import type { Dice } from './dice.js';
import type { Approved, WrittenLayer } from './oracle.js';
import { LAYERS, ROLES, type Role } from './world.js';

const BRIEF_SECONDS = 1;

function coverageOf(text: string): (target: Target) => boolean {
  if (text.startsWith('/'))
    return (target) => target.kind === 'path' && isWithin(target.paths[0] as string, toBytes(text));
  const [, host = '', port] = /^\[?(.*?)\]?:(\d+)$/.exec(text) ?? [];
  const addresses = addressesOfHost(host).map(String);
  return (target) =>
    target.kind === 'endpoint' &&
    target.port === Number(port) &&
    addresses.includes(String(parseAddress(formatAddress(target.address as number[]))));
}

export class People {
  layers: WrittenLayer[] = [];
  lasting: Approved[] = [];
  /** Those that end a moment after they are given. */
  brief: Approved[] = [];
  private briefUntil = 0;
  private given: number[] = [];

  constructor(
    private readonly guard: Guard,
    private readonly dice: Dice,
  ) {}

  async writeLayers(): Promise<void> {
    this.layers = [];
    for (const { directory, file, drawn } of LAYERS) {
      let source: object = { rules: [] };
      // A layer with a rule that protects nothing is refused.
      for (let tries = this.dice.below(3) ? 10 : 0; tries > 0; tries--) {
        const candidate = this.dice.draw(drawn);
        if ((await loadPolicy(JSON.stringify(candidate))).policy) source = candidate;
      }
      await this.guard.root.must(
        `os.makedirs(os.path.dirname("${file}"), exist_ok=True); write("${file}", ${py(JSON.stringify(source))})`,
      );
      this.layers.push({ directory, policy: await policyOf(source) });
    }
  }

  /** Returns once each layer is in force as it was last written. */
  async settleLayers(): Promise<void> {
    for (const { uid, lineage } of ROLES)
      for (const { workspace } of lineage)
        await this.guard.root.must(`operations.settle_layers(${uid}, ${py(workspace ?? null)})`);
  }

  /** Approves about half of what the role's neighbourhood has asked for, and refuses the rest. */
  async answer(role: Role, neighbourhood: number): Promise<void> {
    const { dice } = this;
    const waiting: RequestView[] = (await this.guard.ask('requests')).result.requests;
    const answers = waiting
      .filter((request) => request.neighbourhood === neighbourhood)
      .map(({ id, action, target, workspace }) => {
        // A name that is not UTF-8 is shown escaped.
        if (/[\\\ufffd]/.test(target) || dice.below(4) === 0) return ['deny', { id }] as const;
        const directory = /^(read|write)$/.test(action) && dice.below(3) === 0;
        const project = workspace !== null && dice.below(2) === 0;
        const seconds = [undefined, 3600, BRIEF_SECONDS][dice.below(3)];
        return ['allow', { id, directory, project, seconds }] as const;
      });
    const replies = await this.guard.root.must(`[ask(name, **body) for name, body in ${py(answers)}]`);
    for (const [index, { result }] of replies.entries()) {
      const approval: ApprovalView | undefined = result?.approval;
      // A request that was made under an earlier policy would otherwise keep its place in the queue.
      if (!result) await this.guard.root.must(`ask("deny", id=${answers[index]?.[1].id})`);
      if (!approval) continue;
      const { id, action: verb, rules, target, scope, uid, workspace, expires } = approval;
      const isBrief = Reflect.get(answers[index]?.[1] ?? {}, 'seconds') === BRIEF_SECONDS;
      const where = scope === 'tree' ? { tree: role } : { project: { uid, workspace: workspace as string } };
      (isBrief ? this.brief : this.lasting).push({ verb, rules, covers: coverageOf(target), ...where });
      if (isBrief) this.briefUntil = Date.parse(expires as string) / 1000;
      this.given.push(id as number);
    }
  }

  /** The daemon is stopped meanwhile, so that only the kernel can have ended the brief approvals. */
  async afterExpiry(work: () => Promise<void>): Promise<void> {
    const { daemonPid } = (await this.guard.ask('status')).result;
    const signal = (name: string) => this.guard.root.must(`os.kill(${daemonPid}, signal.${name})`);
    await signal('SIGSTOP');
    try {
      await this.guard.root.must(`time.sleep(max(0, ${this.briefUntil} + 0.1 - time.time()))`);
      await work();
    } finally {
      await signal('SIGCONT');
    }
  }

  async revokeAll(): Promise<void> {
    await this.guard.root.must(`[ask("revokeApproval", id=id) for id in ${py(this.given)}]`);
    [this.given, this.lasting, this.brief] = [[], [], []];
  }
}
