import type { ReceiptRequests } from '../control/receipt-requests.js';
import type { Handlers } from './exchange.js';

export const RECEIPT_REQUESTS: Handlers<keyof ReceiptRequests> = {};
