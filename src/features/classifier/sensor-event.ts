/** One event of the sensor, with no name, path, address or content. See bpf/include/sensor_abi.h. */
import { SENSOR_EVENT, SENSOR_KINDS, type SensorKind } from '../../abi/generated.js';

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
  options: number;
  argumentBytes: number;
  variables: number;
  input: number;
  output: number;
  errors: number;
  channels: number;
  contents: number;
  request: number;
  reply: number;
  received: number;
  read: number;
  written: number;
  inputPosition: number;
  code: number;
}

/** More input than this is a line of text, and not a key that approves something. */
export const KEY_BYTES = 3;

/** Returns how far the input has moved, up to one byte more than a key. */
export function inputBetween(earlier: SensorEvent, later: SensorEvent): number {
  return Math.min((later.inputPosition - earlier.inputPosition) & 0xffff, KEY_BYTES + 1);
}

function decode(records: DataView, at: number): SensorEvent {
  return {
    kind: SENSOR_KINDS[records.getUint8(at + SENSOR_EVENT.kind)] as SensorKind,
    time:
      (records.getUint32(at + SENSOR_EVENT.time, true) +
        records.getUint32(at + SENSOR_EVENT.time + 4, true) * 2 ** 32) /
      1e6,
    pid: records.getUint32(at + SENSOR_EVENT.pid, true),
    parent: records.getUint32(at + SENSOR_EVENT.parent, true),
    threads: records.getUint16(at + SENSOR_EVENT.threads, true),
    traits: records.getUint16(at + SENSOR_EVENT.traits, true),
    program: records.getUint32(at + SENSOR_EVENT.program, true),
    arguments: records.getUint16(at + SENSOR_EVENT.arguments, true),
    options: records.getUint16(at + SENSOR_EVENT.options, true),
    argumentBytes: records.getUint32(at + SENSOR_EVENT.argument_bytes, true),
    variables: records.getUint16(at + SENSOR_EVENT.variables, true),
    input: records.getUint8(at + SENSOR_EVENT.streams),
    output: records.getUint8(at + SENSOR_EVENT.streams + 1),
    errors: records.getUint8(at + SENSOR_EVENT.streams + 2),
    channels: records.getUint8(at + SENSOR_EVENT.channels),
    contents: records.getUint16(at + SENSOR_EVENT.contents, true),
    request: records.getUint32(at + SENSOR_EVENT.request, true),
    reply: records.getUint32(at + SENSOR_EVENT.reply, true),
    received: records.getUint32(at + SENSOR_EVENT.received, true),
    read: records.getUint32(at + SENSOR_EVENT.read, true),
    written: records.getUint32(at + SENSOR_EVENT.written, true),
    inputPosition: records.getUint16(at + SENSOR_EVENT.input_position, true),
    code: records.getUint16(at + SENSOR_EVENT.code, true),
  };
}

export function decodeEvents(records: Buffer): SensorEvent[] {
  const view = new DataView(records.buffer, records.byteOffset, records.length);
  const events: SensorEvent[] = [];
  for (let at = 0; at < records.length; at += SENSOR_EVENT.sizeof) events.push(decode(view, at));
  return events;
}
