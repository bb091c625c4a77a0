/** The layout of bpf/sensor/abi.h. Nothing of the sensor is pinned, so it needs no version. */
export const SIGHTING = {
  size: 64,
  time: 0,
  sent: 8,
  received: 16,
  pid: 24,
  parent: 28,
  connection: 32,
  program: 36,
  argument_bytes: 40,
  arguments: 44,
  variables: 46,
  threads: 48,
  traits: 50,
  kind: 52,
  streams: 53,
  channels: 56,
} as const;
