/** Writes the tables by which the kernel tags a program and applies rules to it without the daemon. */
import { ANY_USER, MAX_USERS } from '../../abi/generated.js';
import type { Bytes } from '../../base/bytes.js';
import { type Binding, bind } from '../../compile/compile.js';
import { tagDigest } from '../../compile/matches.js';
import type { Origins } from '../../kernel/origins.js';
import type { Tables } from '../../kernel/tables.js';
import type { Facts } from '../../policy/model.js';
import type { Account } from '../../sys/accounts.js';
import { factsOf } from '../neighbourhoods/neighbourhood.js';
import type { Generation } from './generation.js';

const FACTS_OF_EXEC: (keyof Facts)[] = ['exe', 'argv', 'workspace', 'tags'];
const FACTS_OF_USER: (keyof Facts)[] = ['user', 'uid', 'groups'];
const ANYONE: Account = { uid: ANY_USER, user: '', groups: [] };

/** The gates for a program that has just been matched. A `when` about an `unknown` fact counts as true. */
export function bindingAtExec(
  { compiled, onlyAudits }: Generation,
  tag: string,
  account: Account,
  unknown = [...FACTS_OF_EXEC, ...FACTS_OF_USER],
): Binding {
  const facts = factsOf({ ...account, exe: '', argv: [], tags: [tag], source: 'matched', places: {} });
  return bind(compiled, tag, facts, onlyAudits, unknown);
}

export class MatchTables {
  constructor(
    private readonly tables: Tables,
    private readonly origins: Origins,
  ) {}

  prepare(generation: Generation, matches: Buffer): void {
    const { compiled, source } = generation;
    const { accounts = [], host } = source;
    this.tables.setMatches(generation.id, matches);
    this.setHomes(host.homes, accounts);
    const listed = accounts.slice(0, MAX_USERS);
    const unlisted = compiled.overflow.uids.filter((uid) => !listed.some((each) => each.uid === uid));
    for (const tag of generation.matchedTags) this.bindTag(generation, tag, listed, unlisted);
  }

  /** For a user with none of these homes, the kernel reads `~` strictly. */
  setHomes(homes: Bytes[], accounts: Account[]): void {
    const covered = new Set(homes);
    const known = accounts.slice(0, MAX_USERS);
    this.origins.setHomes(
      new Map(known.flatMap(({ uid, home }) => (home && covered.has(home) ? [[uid, home]] : []))),
    );
  }

  private bindTag(generation: Generation, tag: string, accounts: Account[], others: number[]): void {
    const { id } = generation;
    const bindingFor = (account: Account, unknown: (keyof Facts)[]) =>
      bindingAtExec(generation, tag, account, unknown);
    const strictest = bindingFor(ANYONE, [...FACTS_OF_EXEC, ...FACTS_OF_USER]);
    this.tables.bindTag(id, tagDigest(tag), ANY_USER, strictest);
    for (const uid of others)
      this.tables.bindTag(
        id,
        tagDigest(tag),
        uid,
        bindingFor({ ...ANYONE, uid }, [...FACTS_OF_EXEC, ...FACTS_OF_USER]),
      );
    for (const account of accounts) {
      const own = bindingFor(account, FACTS_OF_EXEC);
      if (own.enforced !== strictest.enforced || own.audited !== strictest.audited)
        this.tables.bindTag(id, tagDigest(tag), account.uid, own);
    }
  }
}
