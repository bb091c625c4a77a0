/** One event of the sensor. It holds no name, path, address or content. bpf/sensor/abi.h explains the fields. */

export const SIGHTING_KINDS = ['fork', 'exec', 'exit', 'listen', 'connect', 'traffic', 'close'] as const;

export const STREAM = {
  closed: 0,
  device: 1,
  terminal: 2,
  pipe: 3,
  unixSocket: 4,
  networkSocket: 5,
  file: 6,
  shared: 0x80,
} as const;

export const TRAIT = {
  commandString: 1,
  sessionLeader: 2,
  groupLeader: 4,
  hasTerminal: 8,
  sandboxed: 16,
  otherUser: 32,
  sameProgram: 64,
  script: 128,
  sideThread: 256,
  failed: 512,
  otherDirectory: 1024,
} as const;

export interface Sighting {
  kind: (typeof SIGHTING_KINDS)[number];
  /** CLOCK_MONOTONIC, in ms. No feature uses it. */
  time: number;
  pid: number;
  parent: number;
  threads: number;
  traits: number;
  program: number;
  arguments: number;
  argumentBytes: number;
  variables: number;
  input: number;
  output: number;
  errors: number;
  channels: number;
  connection: number;
  sent: number;
  received: number;
}
