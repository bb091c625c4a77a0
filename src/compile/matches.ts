/** A policy's matches as the bytes of a kernel table. */
import { createHash } from 'node:crypto';
import {
  ANY_USER,
  BIT_EDITOR,
  BIT_GIT,
  BIT_INSTALLER,
  BIT_INTERPRETER,
  BIT_OWN_CODE,
  FIRST_HARNESS_BIT,
  FIRST_MATCH_BIT,
  MATCH,
  MATCH_GROUP,
  MATCH_HEADER,
  MAX_GATES,
  PAGE_BYTES,
} from '../abi/generated.js';
import type { Bytes } from '../base/bytes.js';
import { builtInPrograms } from '../policy/built-in.js';
import { HARNESSES } from '../policy/lapses.js';
import { entriesOfMatches, MATCH_FIELDS, type Match, matchesOf, OWN_CODE } from '../policy/match.js';
import type { PathEntry, PathSet, Policy } from '../policy/model.js';
import { parsePathEntry } from '../policy/read/path-entry.js';
import { Dfa, type State } from './dfa.js';
import { fitLinks } from './link-quota.js';
import { atTarget, type Link } from './links.js';
import { Nfa } from './nfa.js';
import { packStates } from './pack.js';
import { PathPatterns } from './path-patterns.js';
import { literalSegments } from './segments.js';

const GROUP_MATCHES = MAX_GATES - FIRST_MATCH_BIT;
/** Each match's entries are built twice: with the homes, and for a user whose home is unknown. */
const LINK_SHARE = 1 / 2;

/** The kernel's name for a tag. It is the same under every policy. */
export function tagDigest(tag: string): bigint {
  return createHash('sha256').update(tag).digest().readBigUInt64LE(0);
}

/** The kernel sees a program by its real name, so an entry is repeated where its links lead. */
export function matchesWithLinks(policy: Policy, tags: string[], links: Link[]): Match[] {
  const fitting = fitLinks(entriesOfMatches(policy), links, LINK_SHARE).links;
  return matchesOf(policy, tags, (entry) => [entry, ...fitting.flatMap((link) => atTarget(entry, link))]);
}

function childrenOfHomes(homes: Bytes[]): PathSet {
  const [inAnyHome] = parsePathEntry('/home/*/*') as [PathEntry];
  const anyName = inAnyHome.segments.slice(-1);
  const others = homes.map((home) => ({ ...inAnyHome, segments: [...literalSegments(home), ...anyName] }));
  return { include: [inAnyHome, ...others], except: [] };
}

/** The sets of the last group, which tags nothing and tells the kernel what kind of program has started. */
function kindsOfProgram(): (PathSet | undefined)[] {
  const sets = Array<PathSet | undefined>(FIRST_HARNESS_BIT).fill(undefined);
  sets[BIT_EDITOR] = builtInPrograms('kinds', 'editors');
  sets[BIT_GIT] = builtInPrograms('kinds', 'git');
  sets[BIT_INSTALLER] = builtInPrograms('kinds', 'hook managers');
  return [...sets, ...HARNESSES.map((harness) => builtInPrograms('agent', harness))];
}

/** Skips any match whose user `uidOf` does not know. */
export function compileMatches(
  all: Match[],
  homes: Bytes[],
  uidOf: (user: string) => number | undefined,
): Buffer {
  const nfa = new Nfa();
  const dfa = new Dfa();
  /** Builds one automaton in which a path in `sets[i]` sets bit i. */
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
  const kinds = [kindsOfProgram().with(BIT_INTERPRETER, builtInPrograms('interpreters')), kindsOfProgram()];
  const kindsGroup = { members: [], starts: kinds.map(automaton) };
  const startHomes = automaton([childrenOfHomes(homes)]).start;

  const { table: cells, cellOf } = packStates(dfa);
  cells.writeUInt32LE(groups.length, MATCH_HEADER.groups);
  cells.writeUInt32LE(cells.length / PAGE_BYTES, MATCH_HEADER.first_group_page);
  cells.writeUInt32LE(cellOf(startHomes), MATCH_HEADER.start_homes);
  cells.writeUInt32LE(1, MATCH_HEADER.has_kinds);
  cells.writeBigUInt64LE(tagDigest('agent'), MATCH_HEADER.agent_tag);
  const pages = [...groups, kindsGroup].map(({ members, starts }) => {
    const page = Buffer.alloc(PAGE_BYTES);
    for (const [at, field] of MATCH_FIELDS.entries()) {
      const unasked = members.reduce(
        (bits, match, index) => (match[field] ? bits : bits | (1n << BigInt(FIRST_MATCH_BIT + index))),
        0n,
      );
      page.writeBigUInt64LE(unasked, MATCH_GROUP.unasked + 8 * at);
      page.writeUInt32LE(cellOf(starts[at]?.start), MATCH_GROUP.starts + 4 * at);
      page.writeUInt32LE(cellOf(starts[at]?.withoutHome), MATCH_GROUP.starts_without_home + 4 * at);
    }
    for (const [index, { tag, uid }] of members.entries()) {
      const offset = MATCH_GROUP.matches + (FIRST_MATCH_BIT + index) * MATCH.sizeof;
      page.writeBigUInt64LE(tagDigest(tag), offset + MATCH.tag);
      page.writeUInt32LE(uid, offset + MATCH.uid);
    }
    return page;
  });
  return Buffer.concat([cells, ...pages]);
}
