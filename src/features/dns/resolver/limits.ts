/** Every bound that a client, an upstream or the resolver's own process can run into. */

export const MAX_PENDING_QUERIES = 1024;
export const MAX_PENDING_QUERIES_PER_TREE = 256;

export const MAX_TCP_CONNECTIONS = 256;
export const MAX_PIPELINED_QUERIES = 32;
export const TCP_IDLE_MS = 10_000;

export const MAX_CNAME_LINKS = 16;
export const MAX_RECORDS = 1024;
/** RFC 2181, section 8. */
export const MAX_TTL = 0x7fff_ffff;

export const MAX_MESSAGE_BYTES = 0xffff;
export const PLAIN_UDP_BYTES = 512;
/** Clients are on loopback, where nothing is fragmented. */
export const MAX_CLIENT_UDP_BYTES = 4096;
/** Fits IPv6's smallest MTU. */
export const UPSTREAM_UDP_BYTES = 1232;

/** libc's MAXNS. */
export const MAX_UPSTREAMS = 3;
export const MAX_SEARCH_DOMAINS = 32;
export const TIMEOUT_SECONDS = { least: 1, usual: 5, most: 10 };
export const ATTEMPTS = { least: 1, usual: 2, most: 3 };
/** How long a silent upstream is given before the next one is asked too. */
export const FAIL_OVER_MS = 1000;

export const MAX_PENDING_DECODE_BYTES = 4 * 1024 * 1024;
/** How long the resolver may take over a ping or a decode before it is replaced. */
export const STALL_TIMEOUT_MS = 5000;
/** A relayed query also waits for its upstreams. */
export const RELAY_TIMEOUT_MS = TIMEOUT_SECONDS.most * 1000 + 2 * STALL_TIMEOUT_MS;
export const RESTART_DELAY_MS = { first: 100, most: 5000 };
