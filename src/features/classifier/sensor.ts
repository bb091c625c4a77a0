/** Loads the classifier's sensor and reads its ring. */
import { addon } from '../../sys/addon.js';
import { PACKAGE_ROOT } from '../../sys/locations.js';

export class Sensor {
  private readonly object = new (addon().HeldObject)(`${PACKAGE_ROOT}/dist/sensor.bpf.o`);
  private readonly ring = new (addon().Ring)(this.object.mapDescriptor('events'));

  /** Returns records for `decodeEvents`. */
  take(most: number): Buffer {
    return this.ring.takeJoined(most);
  }

  close(): void {
    this.ring.close();
    this.object.close();
  }
}
