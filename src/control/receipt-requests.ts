/** The control socket's requests that read receipts. */
export type ReceiptRequests = Record<never, never>;
