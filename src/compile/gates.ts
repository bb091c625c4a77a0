/**
 * Reduces rules and nested lists to gates. A gate holds for a target that its include covers and its
 * except does not, so the kernel judges every rule at once with two bit masks.
 */
import { MAX_GATES } from '../abi/generated.js';
import { isTrustRule } from '../policy/catalogue.js';
import { isLapse } from '../policy/lapses.js';
import { entriesOf } from '../policy/members.js';
import type { Entry, EntryList, Member, Rule } from '../policy/model.js';
import { CompileError } from './error.js';
import type { Feed, Gates } from './gate-masks.js';

export interface Gate {
  /** Empty for a nested list. Rules share a gate only if they differ in little but their objects. */
  rules: Rule[];
  feeds: Feed;
}

/** One entry, and the gates that it is part of. */
export interface Wire extends Feed {
  entry: Entry;
  forbids: boolean;
  /** The facts that the entry's lapse needs, if it is in one. `include` then marks a path left out of it. */
  lapse?: string;
  /** The gates of the rules that use the entry, directly or through nested lists. */
  ruleGates: Gates;
}

export interface Circuit {
  /** Nested lists first, each before the gates that it feeds. */
  gates: Gate[];
  nestedLists: number;
  /** The nested lists whose include permits. Every other gate's include forbids. */
  permitting: Gates;
  wires: Wire[];
}

type Side = keyof Feed;

interface Draft {
  rules: Rule[];
  permits?: boolean;
  inputs: { side: Side; forbids: boolean; source: Entry | Draft; lapse?: string }[];
}

function inputsOfLapse({ lapse, include, except }: EntryList): Draft['inputs'] {
  return [
    ...entriesOf(include).map((source) => ({ side: 'except' as const, forbids: false, source, lapse })),
    ...entriesOf(except).map((source) => ({ side: 'include' as const, forbids: true, source, lapse })),
  ];
}

class Drafts {
  readonly lists: Draft[] = [];
  private readonly known = [new Map<EntryList, Draft>(), new Map<EntryList, Draft>()] as const;

  forRules(rules: Rule[]): Draft {
    const draft: Draft = { rules, inputs: [] };
    const access = rules.filter((rule) => rule.kind === 'access');
    const [first] = access;
    if (!first) return draft;
    const objects = access.map((rule) => rule.object);
    const except = [...first.except];
    if (first.outside) {
      except.push(...objects);
    } else if (access.length === 1 && first.object.kind === 'list') {
      this.connect(draft, 'include', true, first.object.include);
      except.push(...first.object.except);
    } else {
      this.connect(draft, 'include', true, objects);
    }
    this.connect(draft, 'except', false, except);
    return draft;
  }

  /** A list with no except is only a union, and needs no gate. */
  private connect(
    draft: Draft,
    side: Side,
    forbids: boolean,
    members: Member[],
    seen = new Set<Member>(),
  ): void {
    for (const member of members) {
      if (seen.has(member)) continue;
      seen.add(member);
      if (member.kind !== 'list') draft.inputs.push({ side, forbids, source: member });
      else if (isLapse(member)) draft.inputs.push(...(forbids ? [] : inputsOfLapse(member)));
      else if (member.except.length === 0) this.connect(draft, side, forbids, member.include, seen);
      else draft.inputs.push({ side, forbids, source: this.forList(member, forbids) });
    }
  }

  /** `~` is every home where it forbids and one where it permits, so a list used both ways gets two gates. */
  private forList(list: EntryList, forbids: boolean): Draft {
    const known = this.known[forbids ? 1 : 0];
    let draft = known.get(list);
    if (!draft) {
      draft = { rules: [], permits: !forbids, inputs: [] };
      this.connect(draft, 'include', forbids, list.include);
      this.connect(draft, 'except', !forbids, list.except);
      known.set(list, draft);
      this.lists.push(draft);
    }
    return draft;
  }
}

function groupAlike(rules: Rule[]): Rule[][] {
  const listIds = new Map<Member, number>();
  const identify = (member: Member): unknown => {
    if (member.kind !== 'list') return member;
    if (!listIds.has(member)) listIds.set(member, listIds.size);
    return listIds.get(member);
  };
  const groups = new Map<string, Rule[]>();
  for (const [index, rule] of rules.entries()) {
    const act =
      rule.kind === 'access' ? [rule.verbs.toSorted(), rule.except.map(identify), rule.outside && index] : [];
    // An approval lifts a gate, and must lift only one rule.
    const asking = rule.ask && [rule.id, rule.ask];
    const key = JSON.stringify([
      rule.tags.toSorted(),
      rule.mode,
      rule.when?.source,
      act,
      isTrustRule(rule),
      asking,
    ]);
    const group = groups.get(key);
    if (group) group.push(rule);
    else groups.set(key, [rule]);
  }
  return [...groups.values()];
}

function draftAll(groups: Rule[][]): Draft[] {
  const drafts = new Drafts();
  const rules = groups.map((group) => drafts.forRules(group));
  return [...drafts.lists, ...rules];
}

/** Each of `builtIn` keeps a gate of its own, after those of the policy's rules. */
export function buildCircuit(rules: Rule[], builtIn: Rule[]): Circuit {
  const alone = (list: Rule[]): Rule[][] => list.map((rule) => [rule]);
  let drafts = rules.length < MAX_GATES ? draftAll(alone([...rules, ...builtIn])) : undefined;
  if (!drafts || drafts.length > MAX_GATES) {
    const groups = groupAlike(rules);
    const room = MAX_GATES - builtIn.length;
    if (groups.length <= room) drafts = draftAll([...groups, ...alone(builtIn)]);
    if (!drafts || drafts.length > MAX_GATES) {
      throw new CompileError(
        `the policy needs more than ${room} gates. Rules share a gate if they have the same subjects, verbs, ` +
          'mode, `when` and `except`; each rule that asks, each `outside` rule, and each nested list with an `except`, takes one',
        { rule: (groups[room] ?? groups.at(-1))?.[0] },
      );
    }
  }
  return wire(drafts);
}

function wire(drafts: Draft[]): Circuit {
  const gates: Gate[] = drafts.map(({ rules }) => ({ rules, feeds: { include: 0n, except: 0n } }));
  const served = drafts.map(({ rules }, index) => (rules.length > 0 ? 1n << BigInt(index) : 0n));
  const wires: Wire[] = [];
  // Backwards, so that a list knows every rule it serves before its own entries are wired.
  for (let index = drafts.length - 1; index >= 0; index--) {
    const bit = 1n << BigInt(index);
    const ruleGates = served[index] as Gates;
    for (const { side, forbids, source, lapse } of (drafts[index] as Draft).inputs) {
      if ('kind' in source) {
        wires.push({ entry: source, forbids, lapse, ruleGates, include: 0n, except: 0n, [side]: bit });
      } else {
        const list = drafts.indexOf(source);
        (gates[list] as Gate).feeds[side] |= bit;
        served[list] = (served[list] as Gates) | ruleGates;
      }
    }
  }
  const nestedLists = drafts.filter(({ rules }) => rules.length === 0).length;
  const permitting = drafts.reduce(
    (mask, { permits }, at) => (permits ? mask | (1n << BigInt(at)) : mask),
    0n,
  );
  return { gates, nestedLists, permitting, wires };
}

export function gatesWhere(gates: Gate[], test: (rule: Rule) => boolean): Gates {
  return gates.reduce(
    (mask, { rules }, index) => (rules.some(test) ? mask | (1n << BigInt(index)) : mask),
    0n,
  );
}
