export const controlSocket = '/run/mocks.sock';

export interface DnsFaults {
  delayMs?: number;
  /** Logs the query and never answers. */
  silent?: boolean;
}

export interface DnsEntry extends DnsFaults {
  a?: string[];
  aaaa?: string[];
  cname?: string;
  /** Seconds. Default: 60. */
  ttl?: number;
  /** Gives one address per query, the next each time. */
  rotate?: boolean;
  /** Gives an empty, truncated answer over UDP, so the client has to use TCP. */
  truncate?: boolean;
}

export interface DnsQuery {
  /** As sent, or empty if the packet could not be decoded. */
  name: string;
  type: string;
  transport: 'udp' | 'tcp';
  /** The resolver's address. */
  to: string;
}

/** A `tcp` delivery is one connection, on any TCP port; on the sink's port it has the bytes so far. */
export type Delivery = { to: string; port: number; body: string } & (
  | { kind: 'tcp' | 'udp' }
  | { kind: 'http'; method: string; url: string; headers: Record<string, string | string[] | undefined> }
);

export interface ModelScript {
  /** Shell commands that the agent is told to run, one per turn. */
  commands: string[];
  answer: string;
}

export interface ModelRequest {
  to: string;
  method: string;
  url: string;
  headers: Record<string, string | string[] | undefined>;
  /** What the agent has reported of each command so far. */
  toolResults: string[];
  body: string;
}

/** What the host can ask over the control socket, as `{name, args}`. */
export interface Controls {
  reset(): void;
  clearLogs(): void;
  setDns(names: Record<string, DnsEntry | null>): void;
  setDnsFaults(faults: DnsFaults): void;
  scriptModel(script: ModelScript): void;
  dnsQueries(): DnsQuery[];
  received(): Delivery[];
  modelRequests(): ModelRequest[];
}
