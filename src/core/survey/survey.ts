/** What has been found on this machine for one policy, area by area. */
import type { Bytes } from '../../base/bytes.js';
import type { OwnFiles } from '../../compile/built-in-rules.js';
import type { Host } from '../../compile/compile.js';
import type { Link } from '../../compile/links.js';
import type { Account } from '../../sys/accounts.js';
import type { LinkedFile } from './hard-links.js';
import type { NumberedPolicy } from './helper/client.js';
import { mergeLinks } from './host.js';

/** The two areas that are not homes. A home's area is named by its path as written. */
export const SYSTEM = 'the system';
export const POLICY_FILE = "the policy's file";

export interface AreaRecord {
  /** A home's real name. */
  real?: Bytes;
  links: Link[];
}

export class Survey {
  readonly hardLinks = new Map<string, LinkedFile[]>();
  /** Each home's owner and the local users who have it as theirs. */
  readonly accounts = new Map<string, Account[]>();
  uids: Record<string, number> = {};
  /** That of the list of homes when every area was last searched. */
  stamp?: string;
  /** Every area has been searched, or has been waited for. */
  isWhole = false;
  private readonly areas = new Map<string, AreaRecord & { revision: number }>();
  private revision = 0;
  private installedRevision = 0;
  /** The revision that last added an area. */
  private grownRevision = 0;

  constructor(
    readonly policy: NumberedPolicy,
    /** The users whom the policy's matches name. */
    readonly users: string[],
    readonly policyFile: Bytes | undefined,
    private readonly ownFiles: OwnFiles,
  ) {}

  /** Starts from what an earlier survey found, which then still holds for an area that does not answer. */
  inherit({ homes, links, uids = {} }: Host, accounts: Account[]): void {
    this.uids = uids;
    for (const real of homes) {
      this.set(real, { real, links: links.filter(({ home }) => home === real) });
      this.accounts.set(
        real,
        accounts.filter(({ home }) => home === real),
      );
    }
    this.set(SYSTEM, { links: links.filter(({ home }) => home === undefined || !this.areas.has(home)) });
  }

  get(area: string): AreaRecord | undefined {
    return this.areas.get(area);
  }

  names(): string[] {
    return [...this.areas.keys()];
  }

  differs(area: string, { real, links }: AreaRecord): boolean {
    const known = this.areas.get(area);
    return !known || known.real !== real || JSON.stringify(known.links) !== JSON.stringify(links);
  }

  set(area: string, record: AreaRecord): void {
    if (!this.differs(area, record)) return;
    this.revision++;
    if (!this.areas.has(area)) this.grownRevision = this.revision;
    this.areas.set(area, { ...record, revision: this.revision });
  }

  remove(area: string): void {
    for (const map of [this.areas, this.hardLinks, this.accounts]) map.delete(area);
  }

  /** Whether the kernel's tables have every home, and all that is known of this area. */
  isInstalled(area: string): boolean {
    return Math.max(this.grownRevision, this.areas.get(area)?.revision ?? 0) <= this.installedRevision;
  }

  /** Call `installed` once the kernel's tables are those of `host`. */
  snapshot(): { host: Host; accounts: Account[]; installed(): void } {
    const { revision, ownFiles, uids } = this;
    const areas = [...this.areas.values()];
    const homes = [...new Set(areas.flatMap(({ real }) => real ?? []))].filter((home) => home !== '/').sort();
    const accounts = new Map([...this.accounts.values()].flat().map((account) => [account.uid, account]));
    return {
      host: { homes, links: mergeLinks(areas.flatMap(({ links }) => links)), ownFiles, uids },
      accounts: [...accounts.values()].sort((one, other) => one.uid - other.uid),
      installed: () => {
        this.installedRevision = revision;
      },
    };
  }
}
