/** Brings the tables up to date when an account is added or moved, or a neighbourhood brings a new home. */
import { statSync } from 'node:fs';
import type { Registry } from '../neighbourhoods/registry.js';
import type { Bytes } from '../policy/model.js';
import type { MatchTables } from './match-tables.js';
import type { Policies } from './policies.js';

const ACCOUNT_SOURCES = ['/etc/passwd', '/home'];

function stampOf(path: string): string {
  const found = statSync(path, { throwIfNoEntry: false });
  return `${found?.dev} ${found?.ino} ${found?.ctimeMs}`;
}

export class HomeWatch {
  private lastSeen = '';
  private failure?: Error;

  constructor(
    private readonly policies: Policies,
    private readonly registry: Registry,
    private readonly matchTables: MatchTables,
  ) {}

  /** Cheap while nothing changes. Tables that failed to compile are not tried again until something does. */
  review(): void {
    const covered = new Set(this.coveredHomes());
    const uncovered = this.registry
      .all()
      .flatMap(({ places: { ownHome } }) => (ownHome && !covered.has(ownHome) ? ownHome : []));
    const seen = JSON.stringify([ACCOUNT_SOURCES.map(stampOf), [...new Set(uncovered)]]);
    if (seen !== this.lastSeen) this.failure = this.refresh();
    this.lastSeen = seen;
    if (this.failure) throw this.failure;
  }

  private refresh(): Error | undefined {
    try {
      this.policies.refresh();
      this.matchTables.setHomes(this.coveredHomes());
      return undefined;
    } catch (error) {
      return error as Error;
    }
  }

  private coveredHomes(): Bytes[] {
    return this.policies.all()[0]?.source.host.homes ?? [];
  }
}
