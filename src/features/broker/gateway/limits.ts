/** Bounds on what a client or an upstream can make the gateway hold or wait for. */
export const GATEWAY_LIMITS = {
  headerBytes: 32 * 1024,
  headersMs: 5_000,
  handshakeMs: 20_000,
  /** git can be silent for long while it packs. */
  bodyPauseMs: 60_000,
  /** How long the body of a refused request is read, so that the client gets to see the refusal. */
  lingerMs: 2_000,
  /** Longer than clients keep an idle connection, so that they close it first. */
  keepAliveMs: 95_000,
  connectMs: 10_000,
  /** A model can think for minutes before its first byte. */
  upstreamPauseMs: 10 * 60_000,
  idleUpstreamMs: 30_000,
  /** How long a failure to get a secret's value is remembered. */
  failureMs: 5_000,
  /** The bodies that are read before they are judged or signed. */
  graphqlBytes: 1 << 20,
  awsBodyBytes: 16 << 20,
  /** A user may hold no more of these than they leave free. */
  bufferedBytes: 64 << 20,
  pipelinedRequests: 4,
  connectionsPerHolder: 256,
  /** Shared by all callers without a lease, so that they cannot shut out lease holders. */
  connectionsOfStrangers: 64,
  /** A user may hold no more of these than they leave free. */
  connections: 4096,
};

export type GatewayLimits = typeof GATEWAY_LIMITS;
