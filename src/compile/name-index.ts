/** The policy's host names, indexed for the daemon, which turns them into the kernel's address leases. */
import type { NameEntry, PortRange } from '../policy/model.js';
import type { Feed } from './gate-masks.js';

export interface NameHit extends Feed {
  ports: PortRange;
}

export class NameIndex {
  /** By the name as written, so `*.example.com` is a key of its own. */
  private readonly hits: Map<string, NameHit[]>;

  constructor(entries: [string, NameHit[]][] = []) {
    this.hits = new Map(entries);
  }

  add({ name, beneath, ports }: NameEntry, { include, except }: Feed): void {
    const key = beneath ? `*.${name}` : name;
    const hit = { ports, include, except };
    if (!this.hits.get(key)?.push(hit)) this.hits.set(key, [hit]);
  }

  /** One look-up for each label, whatever the number of names. */
  match(name: string): NameHit[] {
    const found = [...(this.hits.get(name) ?? [])];
    for (let dot = name.indexOf('.'); dot >= 0; dot = name.indexOf('.', dot + 1)) {
      found.push(...(this.hits.get(`*${name.slice(dot)}`) ?? []));
    }
    return found;
  }

  entries(): Iterable<[string, NameHit[]]> {
    return this.hits;
  }
}
