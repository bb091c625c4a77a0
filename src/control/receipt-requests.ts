/** The control socket's requests that read receipts. */
import type { ChainReport } from '../receipts/queries.js';
import type { Entry, Gap } from '../receipts/receipt.js';
import type { Envelope } from '../receipts/signing.js';
import type { Empty } from './protocol.js';

export interface ReceiptFilter {
  /** ISO 8601: what was running at that time or later. */
  since?: string;
}

export interface ReceiptRequests {
  receipts: { send: ReceiptFilter & { id?: number }; result: Empty; item: Entry };
  checkReceipts: { send: ReceiptFilter & { head?: string }; result: ChainReport; item: Gap };
  exportReceipts: { send: ReceiptFilter; result: Empty; item: Envelope };
}
