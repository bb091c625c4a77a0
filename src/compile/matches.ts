/** A policy's matches as the bytes of a kernel table. */
import { createHash } from 'node:crypto';
import { builtInPrograms } from '../policy/built-in.js';
import { MATCH_FIELDS, type Match, matchesOf, OWN_CODE } from '../policy/match.js';
import type { Bytes, PathEntry, PathSet, Policy } from '../policy/model.js';
import { parsePathEntry } from '../policy/path-entry.js';
import { Dfa, type State } from './dfa.js';
import { MAX_GATES, PAGE_BYTES } from './layout.js';
import { atTarget, type Link } from './links.js';
import { ANY_USER, BIT_INTERPRETER, BIT_OWN_CODE, FIRST_MATCH_BIT, MATCH_LAYOUTS } from './match-layout.js';
import { Nfa } from './nfa.js';
import { packStates } from './pack.js';
import { PathPatterns } from './path-patterns.js';
import { literalSegments } from './segments.js';

const { match_header: HEADER, match_group: GROUP, match: MATCH } = MATCH_LAYOUTS;
const GROUP_MATCHES = MAX_GATES - FIRST_MATCH_BIT;

/** The kernel's name for a tag. It is the same under every policy. */
export function tagDigest(tag: string): bigint {
  return createHash('sha256').update(tag).digest().readBigUInt64LE(0);
}

/** The kernel sees a program by its real name, so an entry is repeated where its links lead. */
export function matchesWithLinks(policy: Policy, tags: string[], links: Link[]): Match[] {
  return matchesOf(policy, tags, (entry) => [entry, ...links.flatMap((link) => atTarget(entry, link))]);
}

function childrenOfHomes(homes: Bytes[]): PathSet {
  const [inAnyHome] = parsePathEntry('/home/*/*') as [PathEntry];
  const anyName = inAnyHome.segments.slice(-1);
  const others = homes.map((home) => ({ ...inAnyHome, segments: [...literalSegments(home), ...anyName] }));
  return { include: [inAnyHome, ...others], except: [] };
}

/** A match whose user `uidOf` does not know is left out. */
export function compileMatches(
  all: Match[],
  homes: Bytes[],
  uidOf: (user: string) => number | undefined,
): Buffer {
  const nfa = new Nfa();
  const dfa = new Dfa();
  /** Each set gives the bit of its index. */
  const automaton = (sets: (PathSet | undefined)[]): { start?: State; withoutHome?: State } => {
    const patterns = new PathPatterns(nfa, homes);
    for (const [index, set] of sets.entries()) {
      const wire = { include: 0n, except: 0n, forbids: true, ruleGates: 0n };
      for (const side of ['include', 'except'] as const) {
        for (const entry of set?.[side] ?? [])
          patterns.add(entry, { ...wire, entry, [side]: 1n << BigInt(index) });
      }
    }
    if (!sets.some(Boolean)) return {};
    return {
      start: dfa.build(patterns.finish().root),
      withoutHome: dfa.build(patterns.withHomeAnywhere() ?? []),
    };
  };

  const matches = all.flatMap((match) => {
    const uid = match.user === undefined ? ANY_USER : uidOf(match.user);
    return uid === undefined ? [] : [{ ...match, uid }];
  });
  const groups = Array.from({ length: Math.ceil(matches.length / GROUP_MATCHES) }, (_, index) => {
    const members = matches.slice(index * GROUP_MATCHES, (index + 1) * GROUP_MATCHES);
    const starts = MATCH_FIELDS.map((field) => {
      const sets = [...Array<undefined>(FIRST_MATCH_BIT), ...members.map((match) => match[field])];
      if (field === 'exe') sets[BIT_INTERPRETER] = builtInPrograms('interpreters');
      if (field === 'script') sets[BIT_OWN_CODE] = OWN_CODE;
      return automaton(sets);
    });
    return { members, starts };
  });
  const startHomes = automaton([childrenOfHomes(homes)]).start;

  const cells = packStates(dfa.states);
  cells.writeUInt32LE(groups.length, HEADER.groups);
  cells.writeUInt32LE(cells.length / PAGE_BYTES, HEADER.first_group_page);
  cells.writeUInt32LE(startHomes?.cell ?? 0, HEADER.start_homes);
  const pages = groups.map(({ members, starts }) => {
    const page = Buffer.alloc(PAGE_BYTES);
    for (const [at, field] of MATCH_FIELDS.entries()) {
      const unasked = members.reduce(
        (bits, match, index) => (match[field] ? bits : bits | (1n << BigInt(FIRST_MATCH_BIT + index))),
        0n,
      );
      page.writeBigUInt64LE(unasked, GROUP.unasked + 8 * at);
      page.writeUInt32LE(starts[at]?.start?.cell ?? 0, GROUP.starts + 4 * at);
      page.writeUInt32LE(starts[at]?.withoutHome?.cell ?? 0, GROUP.starts_without_home + 4 * at);
    }
    for (const [index, { tag, uid }] of members.entries()) {
      const offset = GROUP.matches + (FIRST_MATCH_BIT + index) * MATCH.size;
      page.writeBigUInt64LE(tagDigest(tag), offset + MATCH.tag);
      page.writeUInt32LE(uid, offset + MATCH.uid);
    }
    return page;
  });
  return Buffer.concat([cells, ...pages]);
}
