/** Gives the kernel what it needs to tag a program and to hold it to a policy, with no daemon. */
import { bind } from '../compile/compile.js';
import { ANY_USER } from '../compile/match-layout.js';
import { compileMatches, matchesWithLinks, tagDigest } from '../compile/matches.js';
import { type Account, findAccounts, uidOf } from '../host/accounts.js';
import { MAX_USERS } from '../kernel/match-abi.js';
import type { Origins } from '../kernel/origins.js';
import type { Tables } from '../kernel/tables.js';
import { factsOf } from '../neighbourhoods/neighbourhood.js';
import { tagsWithRules } from '../policy/match.js';
import type { Bytes, Facts } from '../policy/model.js';
import type { Generation } from './generation.js';

const FACTS_OF_EXEC: (keyof Facts)[] = ['exe', 'argv', 'workspace', 'tags'];
const FACTS_OF_USER: (keyof Facts)[] = ['user', 'uid', 'groups'];
const ANYONE: Account = { uid: ANY_USER, user: '', groups: [] };

export class MatchTables {
  /** Most changes to a policy leave its matches as they were. */
  private last?: { inputs: string; table: Buffer };

  constructor(
    private readonly tables: Tables,
    private readonly origins: Origins,
  ) {}

  prepare(generation: Generation): void {
    const tags = tagsWithRules(generation.policy);
    this.tables.setMatches(generation.id, this.compile(generation, tags));
    const accounts = this.setHomes(generation.source.host.homes);
    for (const tag of tags) this.bindTag(generation, tag, accounts);
  }

  /** Gives the accounts that it found. For a user with none of these homes, the kernel reads `~` strictly. */
  setHomes(homes: Bytes[]): Account[] {
    const accounts = findAccounts(homes).slice(0, MAX_USERS);
    const covered = new Set(homes);
    this.origins.setHomes(
      new Map(accounts.flatMap(({ uid, home }) => (home && covered.has(home) ? [[uid, home]] : []))),
    );
    return accounts;
  }

  private compile({ policy, source: { host } }: Generation, tags: string[]): Buffer {
    const written = tags.map((tag) => policy.tags.get(tag)?.match ?? []);
    const uids = written.flat().map(({ user }) => user && uidOf(user));
    const inputs = JSON.stringify([tags, written, uids, host.homes, written.flat().length > 0 && host.links]);
    if (this.last?.inputs !== inputs)
      this.last = {
        inputs,
        table: compileMatches(matchesWithLinks(policy, tags, host.links), host.homes, uidOf),
      };
    return this.last.table;
  }

  private bindTag({ id, compiled, source }: Generation, tag: string, accounts: Account[]): void {
    const bindingFor = (account: Account, unknown: (keyof Facts)[]) => {
      const facts = factsOf({ ...account, exe: '', argv: [], tags: [tag], source: 'matched', places: {} });
      return bind(compiled, tag, facts, source.layer === 'dry-run', unknown);
    };
    const strictest = bindingFor(ANYONE, [...FACTS_OF_EXEC, ...FACTS_OF_USER]);
    this.tables.bindTag(id, tagDigest(tag), ANY_USER, strictest);
    for (const account of accounts) {
      const own = bindingFor(account, FACTS_OF_EXEC);
      if (own.enforced !== strictest.enforced || own.audited !== strictest.audited)
        this.tables.bindTag(id, tagDigest(tag), account.uid, own);
    }
  }
}
