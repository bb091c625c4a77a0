/** One event of the sensor, with no name, path, address or content. See bpf/include/sensor_abi.h. */
import type { SensorKind } from '../../abi/generated.js';

export interface SensorEvent {
  kind: SensorKind;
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
