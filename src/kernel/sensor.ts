/** Loads the classifier's sensor and reads it. */
import { SIGHTING_KINDS, type Sighting } from '../classifier/sighting.js';
import { PACKAGE_ROOT } from '../host/locations.js';
import { addon } from './addon.js';
import { SIGHTING } from './sensor-abi.js';

function readNumber(records: Buffer, offset: number): number {
  return records.readUInt32LE(offset) + records.readUInt32LE(offset + 4) * 2 ** 32;
}

function decode(records: Buffer, at: number): Sighting {
  return {
    kind: SIGHTING_KINDS[records.readUInt8(at + SIGHTING.kind)] as Sighting['kind'],
    time: readNumber(records, at + SIGHTING.time) / 1e6,
    pid: records.readUInt32LE(at + SIGHTING.pid),
    parent: records.readUInt32LE(at + SIGHTING.parent),
    threads: records.readUInt16LE(at + SIGHTING.threads),
    traits: records.readUInt16LE(at + SIGHTING.traits),
    program: records.readUInt32LE(at + SIGHTING.program),
    arguments: records.readUInt16LE(at + SIGHTING.arguments),
    argumentBytes: records.readUInt32LE(at + SIGHTING.argument_bytes),
    variables: records.readUInt16LE(at + SIGHTING.variables),
    input: records.readUInt8(at + SIGHTING.streams),
    output: records.readUInt8(at + SIGHTING.streams + 1),
    errors: records.readUInt8(at + SIGHTING.streams + 2),
    channels: records.readUInt8(at + SIGHTING.channels),
    connection: records.readUInt32LE(at + SIGHTING.connection),
    sent: readNumber(records, at + SIGHTING.sent),
    received: readNumber(records, at + SIGHTING.received),
  };
}

export class Sensor {
  private readonly object = new (addon().HeldObject)(`${PACKAGE_ROOT}/dist/sensor.bpf.o`);
  private readonly ring = new (addon().Ring)(this.object.mapDescriptor('sightings'));

  take(most: number): Sighting[] {
    const records = this.ring.takeJoined(most);
    const sightings: Sighting[] = [];
    for (let at = 0; at < records.length; at += SIGHTING.size) sightings.push(decode(records, at));
    return sightings;
  }

  close(): void {
    this.ring.close();
    this.object.close();
  }
}
