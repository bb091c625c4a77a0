import type { Lease } from '../broker/lease-book.js';
import type { BrokerRequests, LeaseSummary } from '../control/broker-requests.js';
import { Refusal } from '../control/protocol.js';
import { LIMITS } from '../policy/limits.js';
import type { Daemon } from './daemon.js';
import { type Exchange, type Handlers, scopeOf } from './exchange.js';
import { malformed, text } from './request-bodies.js';

function texts(value: unknown, field: string): string[] {
  if (!Array.isArray(value) || value.length > LIMITS.grantItems) throw malformed(field);
  return value.map((each) => text(each, field, Number.POSITIVE_INFINITY));
}

function visibleLeases({ daemon, caller }: Exchange): Lease[] {
  const { uid, within } = scopeOf(daemon, caller);
  const { book } = daemon.broker.leasing;
  daemon.reap();
  book.review();
  return book
    .all()
    .filter((lease) => uid === undefined || lease.uid === uid)
    .filter(
      (lease) => within === undefined || daemon.registry.get(lease.neighbourhood)?.lineage.includes(within),
    );
}

function summarise(
  { registry }: Daemon,
  { id, secret, neighbourhood, uid, issuedAt, revoked }: Lease,
): LeaseSummary {
  const user = registry.get(neighbourhood)?.user ?? String(uid);
  return { id, secret, neighbourhood, user, issuedAt, revoked: revoked === true };
}

export const BROKER_REQUESTS: Handlers<keyof BrokerRequests> = {
  lease: {
    who: 'anyone',
    answer: ({ daemon, caller, body }) => daemon.broker.leasing.take(caller, texts(body.secrets, 'secrets')),
  },

  leases: {
    who: 'anyone',
    answer: (exchange) => visibleLeases(exchange).map((lease) => summarise(exchange.daemon, lease)),
  },

  revoke: {
    who: 'anyone',
    async answer(exchange) {
      const { daemon, caller, body } = exchange;
      const lease = visibleLeases(exchange).find(({ id }) => id === body.id);
      if (!lease) throw new Refusal('usage', 'you have no such lease; "agentguard lease list" shows them');
      await daemon.broker.leasing.revoke(lease, caller);
      return summarise(daemon, { ...lease, revoked: true });
    },
  },

  actions: {
    who: 'anyone',
    answer: ({ daemon, caller }) =>
      daemon.broker.actions.grantedTo(caller).map(({ name, args, user }) => ({
        name,
        args: Object.fromEntries(
          [...args].map(([key, { schema, fallback }]) => [key, { ...schema, default: fallback }]),
        ),
        user,
      })),
  },

  do: {
    who: 'anyone',
    answer: ({ daemon, caller, body, send }) =>
      daemon.broker.actions.run(
        caller,
        text(body.action, 'action'),
        texts(body.args, 'args'),
        (stream, bytes) => void send([{ stream, base64: bytes.toString('base64') }]),
      ),
  },

  environment: {
    who: 'anyone',
    answer: ({ daemon }) => daemon.policies.get('applied')?.policy.environment ?? { drop: [], keep: [] },
  },

  secretUses: {
    who: 'administrator',
    answer({ daemon }) {
      const policy = daemon.policies.get('applied')?.policy;
      return [
        ...[...(policy?.secrets.keys() ?? [])].map((secret) => ({ secret, by: 'gateway' })),
        ...[...(policy?.actions.values() ?? [])].flatMap(({ name, secrets }) =>
          secrets.map(([, secret]) => ({ secret, by: `action ${name}` })),
        ),
      ];
    },
  },

  secretsChanged: {
    who: 'administrator',
    async answer({ daemon }) {
      await daemon.broker.leasing.refresh();
      return {};
    },
  },
};
