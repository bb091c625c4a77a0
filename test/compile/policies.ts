/** Random valid policies over a small vocabulary, so that entries overlap and targets meet them. */
import fc from 'fast-check';

export interface PolicySource {
  lists: Record<string, { include: string[]; except?: string[] }>;
  rules: { rule: string; id: string; except?: string[]; mode?: string; when?: string; ask?: boolean }[];
}

export interface Family {
  /** Starts the names of its lists and rules. */
  name: string;
  /** What may follow "may not". */
  verbs: string[];
  /** An entry that each of those verbs can use. */
  entry: fc.Arbitrary<string>;
  /** Further entries for lists, which a verb may pass over. */
  others?: fc.Arbitrary<string>;
  lists?: number;
  /** Half of the rules ask. */
  asks?: boolean;
  rules?: { minLength: number; maxLength: number };
}

export function sometimes<T>(value: fc.Arbitrary<T>, oneIn: number): fc.Arbitrary<T | undefined> {
  return fc.oneof({ arbitrary: fc.constant(undefined), weight: oneIn - 1 }, { arbitrary: value, weight: 1 });
}

export function policies(family: Family): fc.Arbitrary<PolicySource> {
  const { name, verbs, entry, others = entry, lists = 3, rules = { minLength: 1, maxLength: 4 } } = family;
  const names = Array.from({ length: lists }, (_, index) => `${name} ${'abcdefgh'[index]}`);
  const members = (earlier: string[]) =>
    fc.array(fc.oneof(entry, others, earlier.length > 0 ? fc.constantFrom(...earlier) : others), {
      minLength: 1,
      maxLength: 2,
    });
  const list = (earlier: string[]) =>
    fc.record({
      include: fc.tuple(entry, sometimes(members(earlier), 2)).map(([first, rest = []]) => [first, ...rest]),
      except: sometimes(members(earlier), 2),
    });
  const rule = fc.record({
    subjects: fc.constantFrom('agents', 'agents', 'agents and browsers', 'browsers'),
    verb: fc.constantFrom(...verbs),
    object: fc.oneof(
      entry.map((text) => `"${text}"`),
      fc.constantFrom(...names),
    ),
    except: sometimes(members(names), 3),
    mode: sometimes(fc.constant('audit'), 6),
    when: sometimes(fc.constantFrom('uid == 1000', 'user != "dev"'), 8),
    ...(family.asks && { ask: sometimes(fc.constant(true), 2) }),
  });
  return fc.record({
    lists: fc.record(Object.fromEntries(names.map((each, index) => [each, list(names.slice(0, index))]))),
    rules: fc.array(rule, { ...rules, size: 'max' }).map((drawn) =>
      drawn.map(({ subjects, verb, object, ...rest }, index) => ({
        rule: `${subjects} may not ${verb} ${object}`,
        id: `${name}-${index}`,
        ...rest,
      })),
    ),
  });
}

export function together(...parts: fc.Arbitrary<PolicySource>[]): fc.Arbitrary<PolicySource> {
  return fc.tuple(...parts).map((drawn) => ({
    lists: Object.assign({}, ...drawn.map(({ lists }) => lists)),
    rules: drawn.flatMap(({ rules }) => rules),
  }));
}

/** One of the beginnings, and then up to `maxLength` of the names. */
export function paths(beginnings: string[], names: string[], minLength: number, maxLength: number) {
  return fc
    .tuple(fc.constantFrom(...beginnings), fc.array(fc.constantFrom(...names), { minLength, maxLength }))
    .map(([beginning, drawn]) => [beginning, ...drawn].join('/') || '/');
}

export function withPorts(hosts: string[], ports: string[]): fc.Arbitrary<string> {
  return fc
    .tuple(fc.constantFrom(...hosts), fc.constantFrom('', '', ...ports.map((range) => `:${range}`)))
    .map((parts) => parts.join(''));
}
