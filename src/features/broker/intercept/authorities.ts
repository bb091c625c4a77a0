/** Keeps an authority for each intercepted host until the next boot, since running agents trust it. */
import { isName } from '../../../policy/grants/origins.js';
import { Handover } from '../../../sys/stored.js';
import type { Authority } from './certificates.js';

export class Authorities {
  private readonly handover = new Handover<Authority>('authorities');
  current: Authority[] = [];

  /** Addresses share one authority: a client that dials an address does not say which. */
  async cover(hosts: string[]): Promise<void> {
    const addresses = hosts.filter((host) => !isName(host)).sort();
    const wanted = [
      ...hosts.filter(isName).map((name) => [name]),
      ...(addresses.length > 0 ? [addresses] : []),
    ];
    const certificates = wanted.length > 0 ? await import('./certificates.js') : undefined;
    const stored = this.handover.readAll();
    this.current = wanted.flatMap((own) => {
      const known = [...stored.values()].find((each) => each.hosts.join() === own.join());
      if (known || !certificates) return known ?? [];
      const [id, authority] = [Math.max(0, ...stored.keys()) + 1, certificates.newAuthority(own)];
      this.handover.write(id, authority);
      stored.set(id, authority);
      return authority;
    });
  }
}
