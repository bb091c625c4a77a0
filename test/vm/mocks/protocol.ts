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

/** A shell command, or a use of the agent's own file tools. Paths are absolute, and `write` makes a new file. */
export type Step = string | { read: string } | { write: string; contents: string };

export interface ModelScript {
  /** What the agent is told to do, one step per turn. */
  commands: Step[];
  answer: string;
  /** Makes replies like a real model's: prose of varied length, streamed a few tokens at a time. */
  lifelike?: { seed: number };
  /** Created once the answer has been sent. An interactive agent does not exit then. */
  answeredFile?: string;
}

export interface ModelRequest {
  /** When its last byte arrived, in milliseconds of the guest's CLOCK_MONOTONIC. */
  at: number;
  to: string;
  method: string;
  url: string;
  headers: Record<string, string | string[] | undefined>;
  /** What the agent has reported of each step so far. */
  toolResults: string[];
  body: string;
}

export interface Certificate {
  key: string;
  cert: string;
}

/** What the host can ask over the control socket, as `{name, args}`. */
export interface Controls {
  reset(): void;
  clearLogs(): void;
  setDns(names: Record<string, DnsEntry | null>): void;
  setDnsFaults(faults: DnsFaults): void;
  scriptModel(script: ModelScript): void;
  useCertificate(certificate: Certificate | null): void;
  forwardHttps(port: number): void;
  dnsQueries(): DnsQuery[];
  received(): Delivery[];
  modelRequests(): ModelRequest[];
}
