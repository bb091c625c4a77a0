/** Loads the classifier's sensor and reads it. */
import { SIGHTING_KINDS, type Sighting } from '../classifier/sighting.js';
import { PACKAGE_ROOT } from '../host/locations.js';
import { addon } from './addon.js';
import { SIGHTING } from './sensor-abi.js';

function readNumber(record: Buffer, offset: number): number {
  return record.readUInt32LE(offset) + record.readUInt32LE(offset + 4) * 2 ** 32;
}

function decode(record: Buffer): Sighting {
  return {
    kind: SIGHTING_KINDS[record.readUInt8(SIGHTING.kind)] as Sighting['kind'],
    time: readNumber(record, SIGHTING.time) / 1e6,
    pid: record.readUInt32LE(SIGHTING.pid),
    parent: record.readUInt32LE(SIGHTING.parent),
    threads: record.readUInt16LE(SIGHTING.threads),
    traits: record.readUInt16LE(SIGHTING.traits),
    program: record.readUInt32LE(SIGHTING.program),
    arguments: record.readUInt16LE(SIGHTING.arguments),
    argumentBytes: record.readUInt32LE(SIGHTING.argument_bytes),
    variables: record.readUInt16LE(SIGHTING.variables),
    input: record.readUInt8(SIGHTING.streams),
    output: record.readUInt8(SIGHTING.streams + 1),
    errors: record.readUInt8(SIGHTING.streams + 2),
    channels: record.readUInt8(SIGHTING.channels),
    connection: record.readUInt32LE(SIGHTING.connection),
    sent: readNumber(record, SIGHTING.sent),
    received: readNumber(record, SIGHTING.received),
  };
}

export class Sensor {
  private readonly object = new (addon().HeldObject)(`${PACKAGE_ROOT}/dist/sensor.bpf.o`);
  private readonly ring = new (addon().Ring)(this.object.mapDescriptor('sightings'));

  take(most: number): Sighting[] {
    return this.ring.take(most).map(decode);
  }

  close(): void {
    this.ring.close();
    this.object.close();
  }
}
