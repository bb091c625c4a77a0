import { SENSOR_EVENT } from '../../../src/abi/generated.js';
import { snapshotOf } from '../../../src/features/classifier/features.js';
import { decodeEvents, type SensorEvent } from '../../../src/features/classifier/sensor-event.js';
import { Tracker } from '../../../src/features/classifier/tracker.js';

export const PID = 2;
const [BLANK] = decodeEvents(Buffer.alloc(SENSOR_EVENT.sizeof));

/** The sensor's events for one program, process PID, and what it starts. */
export class Story {
  readonly events: SensorEvent[] = [];
  private lastPid = PID;

  constructor() {
    this.add('fork', PID, { parent: 1 }).add('exec', PID);
  }

  add(kind: SensorEvent['kind'], pid: number, fields: Partial<SensorEvent> = {}): this {
    this.events.push({ ...BLANK, kind, pid, ...fields });
    return this;
  }

  request(request: number, fields: Partial<SensorEvent> = {}): this {
    return this.add('request', PID, { request, reply: 500, ...fields });
  }

  /** A new program, which may make requests, writes some output and exits. */
  command(written: number, requests: number[] = []): this {
    const pid = ++this.lastPid;
    this.add('fork', pid, { parent: PID }).add('exec', pid, { program: pid });
    for (const request of requests) this.add('request', pid, { request });
    return this.add('exit', pid, { written });
  }

  features(pid = PID): Record<string, number> {
    const tracker = new Tracker(() => {});
    for (const event of this.events) tracker.add(event);
    return snapshotOf(tracker.find(pid));
  }
}

/** After each request, a command that writes 200 bytes. */
export function loop(requests: number[]): Story {
  return requests.reduce((story, size) => story.request(size).command(200), new Story());
}
