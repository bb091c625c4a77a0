/** Answers what the gateway cannot know by itself. */
import { readFileSync } from 'node:fs';
import { setTimeout } from 'node:timers/promises';
import { RateLimit } from '../../base/rate-limit.js';
import type { Needs } from '../../core/core.js';
import type { Actor } from '../../core/events/recorder.js';
import { knownHostName } from '../../policy/grants/ssh-grant.js';
import type { ExactAct, SecretGrant } from '../../policy/model.js';
import type { Credential, Overstep } from './gateway/protocol.js';
import type { GatewayAnswers } from './gateway-process.js';
import { formOf, requireFit } from './secret-forms.js';
import { fetchValue } from './secret-source.js';
import type { SecretStore } from './secret-store.js';
import { keysOfHost } from './ssh/known-hosts.js';
import { distrustOf } from './trusted-file.js';

/** An agent can cause these questions without pause, and the daemon's main thread answers them. */
const QUESTIONS_PER_USER = { burst: 200, perSecond: 100 };

/** What the broker needs of approvals. */
export interface Approver {
  /** Returns undefined if the act is approved, and otherwise what to tell the agent. */
  askFor(actor: Pick<Actor, 'lineage' | 'pid'>, act: ExactAct): string | undefined;
}

type Wanted = { secret: string; uid?: number };

function readRootsFile(path: string, key: string): string {
  const distrust = distrustOf(path);
  if (distrust) throw new Error(`the secret's "${key}" is not used: ${distrust}`);
  return readFileSync(path, 'latin1');
}

export class DaemonAnswers implements GatewayAnswers {
  private readonly questions = new RateLimit<number>(QUESTIONS_PER_USER);

  constructor(
    private readonly core: Needs<'faults' | 'lookups' | 'registry'>,
    private readonly parts: { store: SecretStore; approver: Approver; grantOf(secret: string): SecretGrant },
  ) {}

  credential({ secret, uid }: Wanted): Promise<Credential> {
    const { store } = this.parts;
    return this.reporting(secret, async (grant) => {
      const { ca, proxy } = grant.kind === 'http' ? grant : {};
      const authorities = ca && readRootsFile(ca, 'ca');
      const value = uid === undefined ? undefined : await fetchValue(store.serving(uid, secret).read(secret));
      if (value !== undefined) requireFit(formOf(grant), value);
      return {
        value,
        authorities,
        proxyLogin: proxy?.secret && (await fetchValue(store.read(proxy.secret))),
      };
    });
  }

  /** The file is read for each signature, so that a revoked key counts at once. */
  async hostKeys({ secret, uid = 0 }: Wanted): Promise<string[][]> {
    await this.takeTurn(uid);
    return this.reporting(secret, async (grant) => {
      if (grant.kind !== 'ssh') return [];
      const file = readRootsFile(grant.knownHosts, 'known_hosts');
      return grant.targets.map((target) => keysOfHost(file, knownHostName(target)));
    });
  }

  async mayConnect({ neighbourhood, host, port }: { neighbourhood: number; host: string; port: number }) {
    return this.core.lookups.allowsConnection(await this.lineageOf(neighbourhood), host, port);
  }

  async ask({ secret, neighbourhood, pid, requests }: Overstep): Promise<string | undefined> {
    const actor = { lineage: await this.lineageOf(neighbourhood), pid };
    const answers = requests.flatMap(
      (request) =>
        this.parts.approver.askFor(actor, { verb: 'use', target: { kind: 'request', secret, request } }) ??
        [],
    );
    return answers[0];
  }

  private async lineageOf(id: number): Promise<Actor['lineage']> {
    const { registry } = this.core;
    await this.takeTurn(registry.get(id)?.uid ?? 0);
    const own = registry.get(id);
    const lineage = own ? registry.lineageOf(own) : [];
    if (lineage.length !== own?.lineage.length)
      throw new Error('the daemon does not know this neighbourhood');
    return lineage;
  }

  private async takeTurn(uid: number): Promise<void> {
    while (this.questions.take(uid) > 0) await setTimeout(1000);
  }

  private async reporting<Result>(
    secret: string,
    find: (grant: SecretGrant) => Promise<Result>,
  ): Promise<Result> {
    const { faults } = this.core;
    const grant = this.parts.grantOf(secret);
    try {
      const result = await find(grant);
      faults.clear(`secret ${secret}`);
      return result;
    } catch (error) {
      faults.report(`secret ${secret}`, error as Error);
      throw error;
    }
  }
}
