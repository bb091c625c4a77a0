/** Loads the classifier's sensor and reads it. */
import { SENSOR_EVENT, SENSOR_KINDS } from '../../abi/generated.js';
import { addon } from '../../sys/addon.js';
import { PACKAGE_ROOT } from '../../sys/locations.js';
import type { SensorEvent } from './sensor-event.js';

function readNumber(records: Buffer, offset: number): number {
  return records.readUInt32LE(offset) + records.readUInt32LE(offset + 4) * 2 ** 32;
}

function decode(records: Buffer, at: number): SensorEvent {
  return {
    kind: SENSOR_KINDS[records.readUInt8(at + SENSOR_EVENT.kind)] as SensorEvent['kind'],
    time: readNumber(records, at + SENSOR_EVENT.time) / 1e6,
    pid: records.readUInt32LE(at + SENSOR_EVENT.pid),
    parent: records.readUInt32LE(at + SENSOR_EVENT.parent),
    threads: records.readUInt16LE(at + SENSOR_EVENT.threads),
    traits: records.readUInt16LE(at + SENSOR_EVENT.traits),
    program: records.readUInt32LE(at + SENSOR_EVENT.program),
    arguments: records.readUInt16LE(at + SENSOR_EVENT.arguments),
    argumentBytes: records.readUInt32LE(at + SENSOR_EVENT.argument_bytes),
    variables: records.readUInt16LE(at + SENSOR_EVENT.variables),
    input: records.readUInt8(at + SENSOR_EVENT.streams),
    output: records.readUInt8(at + SENSOR_EVENT.streams + 1),
    errors: records.readUInt8(at + SENSOR_EVENT.streams + 2),
    channels: records.readUInt8(at + SENSOR_EVENT.channels),
    connection: records.readUInt32LE(at + SENSOR_EVENT.connection),
    sent: readNumber(records, at + SENSOR_EVENT.sent),
    received: readNumber(records, at + SENSOR_EVENT.received),
  };
}

export class Sensor {
  private readonly object = new (addon().HeldObject)(`${PACKAGE_ROOT}/dist/sensor.bpf.o`);
  private readonly ring = new (addon().Ring)(this.object.mapDescriptor('sightings'));

  take(most: number): SensorEvent[] {
    const records = this.ring.takeJoined(most);
    const events: SensorEvent[] = [];
    for (let at = 0; at < records.length; at += SENSOR_EVENT.sizeof) events.push(decode(records, at));
    return events;
  }

  close(): void {
    this.ring.close();
    this.object.close();
  }
}
