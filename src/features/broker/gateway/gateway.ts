/** The gateway's servers, and the leases and secrets that they share. */
import { Credentials } from './credentials.js';
import { GarbageMeter } from './garbage.js';
import type { GatewayHooks } from './hooks.js';
import { HttpServers } from './http/server.js';
import { KeyAgent } from './key-agent.js';
import { GATEWAY_LIMITS, type GatewayLimits } from './limits.js';
import { Passes } from './passes.js';
import type { Update } from './protocol.js';

export class Gateway {
  readonly http: HttpServers;
  readonly keyAgent: KeyAgent;
  private readonly passes: Passes;
  private readonly credentials: Credentials;

  constructor(hooks: GatewayHooks, limits: GatewayLimits = GATEWAY_LIMITS) {
    const { daemon } = hooks;
    this.passes = new Passes(limits);
    this.credentials = new Credentials(daemon, limits);
    const parts = { hooks, daemon, limits, passes: this.passes, credentials: this.credentials };
    this.http = new HttpServers({ ...parts, garbage: new GarbageMeter() });
    this.keyAgent = new KeyAgent(parts);
  }

  /** All takes effect at once, but for the certificate of intercepted addresses. */
  async update(update: Update): Promise<void> {
    const { grants, authorities, forgetFor } = update;
    if (grants || forgetFor !== undefined) this.credentials.forget(grants ? undefined : forgetFor);
    for (const handle of this.passes.update(update)) this.http.cutOff(handle);
    if (authorities) await this.http.useAuthorities(authorities);
  }
}
