import { type Empty, Refusal } from '../control/protocol.js';
import type { ReceiptRequests } from '../control/receipt-requests.js';
import { parseLink } from '../receipts/chain.js';
import type { ChainReport, Query, QueryName } from '../receipts/queries.js';
import type { Scope } from '../receipts/receipt.js';
import { type Exchange, type Handlers, scopeOf } from './exchange.js';
import { type Body, malformed, optional, text } from './request-bodies.js';

/** A neighbourhood's age is rounded, and is read a moment apart from the clock. */
const AGE_ERROR_MS = 100;

export function readReceiptQuery(body: Body): Omit<Query, 'scope'> {
  const since = optional(body.since, (value) => Date.parse(text(value, 'since')));
  if (Number.isNaN(since)) throw malformed('since');
  if (body.id !== undefined && !Number.isSafeInteger(body.id)) throw malformed('id');
  const head = optional(body.head, (value) => parseLink(text(value, 'head')));
  if (body.head !== undefined && !head) throw malformed('head');
  return { since, id: body.id as number | undefined, head };
}

function receiptScope({ daemon, caller }: Exchange): Scope {
  const scope = scopeOf(daemon, caller);
  if (scope.within === undefined) return scope;
  const now = Date.now();
  return {
    ...scope,
    notBefore: now - (daemon.membership.occupancy(scope.within)?.ageMs ?? 0) - AGE_ERROR_MS,
  };
}

async function query(name: QueryName, exchange: Exchange): Promise<unknown> {
  const { daemon, body, send, closed } = exchange;
  const asked = { ...readReceiptQuery(body), scope: receiptScope(exchange) };
  await daemon.catchUp();
  const result = await daemon.receipts.query(name, asked, send, closed).catch(({ message }: Error) => {
    throw new Refusal('cannot', `cannot read the receipts: ${message}`);
  });
  return result ?? {};
}

export const RECEIPT_REQUESTS: Handlers<keyof ReceiptRequests> = {
  receipts: { who: 'anyone', answer: (exchange) => query('list', exchange) as Promise<Empty> },
  checkReceipts: { who: 'anyone', answer: (exchange) => query('check', exchange) as Promise<ChainReport> },
  exportReceipts: { who: 'anyone', answer: (exchange) => query('export', exchange) as Promise<Empty> },
};
