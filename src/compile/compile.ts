/** A policy as the bytes of a kernel table. The same policy and host always give the same bytes. */
import { FEED, KERNEL_VERBS, type KernelVerb, STARTS, TABLE_HEADER } from '../abi/generated.js';
import type { Bytes } from '../base/bytes.js';
import { forbidsCredentials, isTrustRule } from '../policy/catalogue.js';
import { ruleApplies } from '../policy/evaluate.js';
import { intercepts } from '../policy/grants/origins.js';
import { entriesOf, pathEntriesOf } from '../policy/members.js';
import type { Facts, Policy, Rule, Verb } from '../policy/model.js';
import { AddressPatterns } from './address-patterns.js';
import { type BuiltInRules, builtInRules, type OwnFiles, overflowRule } from './built-in-rules.js';
import { Dfa } from './dfa.js';
import { CompileError } from './error.js';
import type { Feed, Gates } from './gate-masks.js';
import { buildCircuit, type Circuit, type Gate, gatesWhere } from './gates.js';
import { type CompiledLapse, LapsePatterns, writeLapses } from './lapse-patterns.js';
import { fitLinks, type Overflow } from './link-quota.js';
import { type Link, withLinks } from './links.js';
import { NameIndex } from './name-index.js';
import { Nfa } from './nfa.js';
import { packStates } from './pack.js';
import { PathPatterns } from './path-patterns.js';

export { CompileError };

/** The facts about the machine that a compiled table depends on. */
export interface Host {
  homes: Bytes[];
  links: Link[];
  ownFiles: OwnFiles;
  /** The uid of each user whom a match names, if that user exists. */
  uids?: Record<string, number>;
  /** The harnesses' tags that layers name, which the kernel must give as if the policy had rules for them. */
  layerTags?: string[];
}

export interface CompiledPolicy {
  /** Whole pages. The loader fills in the generation. */
  table: Buffer;
  gates: Gate[];
  nestedLists: number;
  permitting: Gates;
  enforces: boolean;
  verbs: Record<KernelVerb, Gates>;
  outside: Gates;
  /** Connect rules whose verdict depends on DNS look-ups. */
  byName: Gates;
  /** Rules on `untrusted config`, which do not apply to a file that the daemon has cleared. */
  trust: Gates;
  /** Rules on `credential files`, under which a file looks missing and the keyring is closed. */
  secret: Gates;
  /** Rules that an approval can lift. */
  asks: Gates;
  lapses: CompiledLapse<number>[];
  /** agentguard's own rules: the guards, and the one that closes other resolvers' sockets. */
  guards: Gates;
  otherResolvers: Gates;
  /** The tags that a secret is intercepted for. Their look-ups are steered even with no rule on names. */
  interceptedTags: string[];
  /** `gate` closes the directories to those users' agents. It is 0 if the policy leaves no gate for that. */
  overflow: Overflow & { gate: Gates };
  names: NameIndex;
  states: number;
}

/** How to fit users' links: their share of the room, and whether they or an overflow may take gates. */
interface Fit {
  share: number;
  sparesGates?: boolean;
  dropsOverflow?: boolean;
}

const TIGHTER_FITS: Fit[] = [1, 1 / 8, 0].map((share) => ({ share, sparesGates: true }));

function verbGates(gates: Gate[], builtIn: BuiltInRules): Record<KernelVerb, Gates> {
  const having = (verb: Verb): Gates =>
    gatesWhere(gates, (rule) => rule.kind === 'access' && rule.verbs.includes(verb));
  const otherResolvers = gatesWhere(gates, (rule) => rule === builtIn.otherResolvers);
  return {
    read: having('read'),
    write: having('write'),
    run: having('run'),
    connect: having('connect') & ~otherResolvers,
    'connect-unix': having('connect') & ~outsideGates(gates),
    listen: having('listen'),
    'become-root': gatesWhere(gates, (rule) => rule.kind === 'become-root'),
    guard: gatesWhere(gates, (rule) => rule === builtIn.guards[0]),
  };
}

function outsideGates(gates: Gate[]): Gates {
  return gatesWhere(gates, (rule) => rule.kind === 'access' && rule.outside);
}

/** Returns the gates of the rules that have an entry of one of these kinds. */
function gatesWithEntries({ wires }: Circuit, kinds: string[]): Gates {
  return wires.reduce(
    (mask, { entry, ruleGates }) => (kinds.includes(entry.kind) ? mask | ruleGates : mask),
    0n,
  );
}

function writeHeader(compiled: CompiledPolicy, starts: number[]): void {
  const { table } = compiled;
  table.writeUInt16LE(compiled.nestedLists, TABLE_HEADER.nested_lists);
  table.writeUInt16LE(Number(compiled.enforces), TABLE_HEADER.enforces);
  for (const [index, cell] of starts.entries()) table.writeUInt32LE(cell, TABLE_HEADER.starts + 4 * index);
  for (const [index, verb] of KERNEL_VERBS.entries()) {
    table.writeBigUInt64LE(compiled.verbs[verb], TABLE_HEADER.verbs + 8 * index);
  }
  table.writeBigUInt64LE(compiled.outside, TABLE_HEADER.outside);
  table.writeBigUInt64LE(compiled.byName, TABLE_HEADER.by_name);
  table.writeBigUInt64LE(compiled.otherResolvers, TABLE_HEADER.silent);
  table.writeBigUInt64LE(compiled.trust, TABLE_HEADER.trust);
  table.writeBigUInt64LE(compiled.permitting, TABLE_HEADER.permitting);
  table.writeBigUInt64LE(compiled.secret, TABLE_HEADER.secret);
  table.writeBigUInt64LE(compiled.asks, TABLE_HEADER.asks);
  writeLapses(table, compiled.lapses);
  for (const [index, { feeds }] of compiled.gates.entries()) {
    table.writeBigUInt64LE(feeds.include, TABLE_HEADER.feeds + FEED.sizeof * index + FEED.include);
    table.writeBigUInt64LE(feeds.except, TABLE_HEADER.feeds + FEED.sizeof * index + FEED.except);
  }
}

function compileToFit(policy: Policy, host: Host, fit: Fit): CompiledPolicy {
  const builtIn = builtInRules(host.ownFiles);
  const { links, overflow } = fitLinks(pathEntriesOf(policy), host.links, fit.share);
  const closing = overflow.uids.length > 0 && !fit.dropsOverflow ? [overflowRule(overflow.directories)] : [];
  const circuit = buildCircuit(withLinks(policy, links, fit.sparesGates).rules, [
    ...closing,
    builtIn.otherResolvers,
    ...builtIn.guards,
  ]);
  const { gates, nestedLists, permitting } = circuit;

  const nfa = new Nfa();
  const paths = new PathPatterns(nfa, host.homes);
  const lapsePaths = new LapsePatterns(nfa, host.homes);
  const addresses = new AddressPatterns(nfa);
  const names = new NameIndex();
  for (const wire of circuit.wires) {
    const { entry } = wire;
    if (entry.kind === 'path' && wire.lapse) lapsePaths.add(wire.lapse, entry, wire);
    else if (entry.kind === 'path') paths.add(entry, wire);
    else if (entry.kind === 'address') addresses.add(entry, wire);
    else names.add(entry, wire);
  }
  const startNodes = { ...paths.finish(), address: [addresses.root] };
  const dfa = new Dfa();
  const starts = STARTS.map((start) => dfa.build(startNodes[start]));
  const lapses = lapsePaths.build(dfa);
  const { table, cellOf } = packStates(dfa);

  const verbs = verbGates(gates, builtIn);
  const outside = outsideGates(gates);
  // A rule that names only unix sockets does not limit IP, and so refuses no kind of socket.
  verbs.connect &= outside | gatesWithEntries(circuit, ['address', 'name']);
  const asks = gatesWhere(gates, ({ ask }) => ask !== undefined);
  const compiled: CompiledPolicy = {
    table,
    gates,
    nestedLists,
    permitting,
    enforces: policy.rules.some((rule) => rule.mode === 'enforce'),
    verbs,
    outside,
    asks,
    // A person approves a host by its name.
    byName: verbs.connect & (outside | asks | gatesWithEntries(circuit, ['name'])),
    trust: gatesWhere(gates, isTrustRule),
    secret: gatesWhere(gates, forbidsCredentials),
    lapses: lapses.map(({ needs, starts }) => ({ needs, starts: starts.map(cellOf) })),
    guards: gatesWhere(gates, (rule) => builtIn.guards.some((guard) => guard === rule)),
    otherResolvers: gatesWhere(gates, (rule) => rule === builtIn.otherResolvers),
    interceptedTags: [...policy.secrets.values()].flatMap((grant) => (intercepts(grant) ? grant.tags : [])),
    overflow: { ...overflow, gate: gatesWhere(gates, (rule) => rule === closing[0]) },
    names,
    states: dfa.size,
  };
  writeHeader(compiled, starts.map(cellOf));
  return compiled;
}

function tryFit(policy: Policy, host: Host, fit: Fit): CompiledPolicy | CompileError {
  try {
    return compileToFit(policy, host, fit);
  } catch (error) {
    if (!(error instanceof CompileError)) throw error;
    const { rule, entries: [first] = [] } = error.culprit;
    const hasFirst = (each: Rule): boolean =>
      each.kind === 'access' &&
      entriesOf([each.object, ...each.except]).some(({ text }) => text === first?.text);
    return new CompileError(error.message, { rule: rule ?? policy.rules.find(hasFirst) });
  }
}

/** Throws a CompileError only for what the policy itself needs, never because of a user's links. */
export function compilePolicy(policy: Policy, host: Host): CompiledPolicy {
  const whole = tryFit(policy, host, { share: 1 });
  if (!(whole instanceof CompileError)) return whole;
  const hasUsersLinks = host.links.some(({ trusted }) => !trusted);
  const bare = hasUsersLinks ? tryFit(policy, host, { share: 0, dropsOverflow: true }) : whole;
  if (bare instanceof CompileError) throw bare;
  for (const fit of TIGHTER_FITS) {
    const compiled = tryFit(policy, host, fit);
    if (!(compiled instanceof CompileError)) return compiled;
  }
  return bare;
}

/** `struct binding`. */
export interface Binding {
  enforced: Gates;
  audited: Gates;
}

/**
 * Returns the gates that apply to a neighbourhood through its own tag; the kernel adds those of the
 * enclosing neighbourhoods. In a dry run, every rule only audits. A `when` that asks about an `unknown`
 * fact counts as true.
 */
export function bind(
  compiled: CompiledPolicy,
  tag: string,
  facts: Facts,
  dryRun: boolean,
  unknown: (keyof Facts)[] = [],
): Binding {
  const isUndecided = ({ when }: Rule): boolean =>
    when !== undefined && unknown.some((fact) => when.uses?.includes(fact) ?? true);
  const applying = (test: (rule: Rule) => boolean): Gates =>
    // Rules that share a gate have the same tags, mode and `when`, so the first decides.
    compiled.gates.reduce((mask, { rules: [rule] }, index) => {
      return rule?.tags.includes(tag) && test(rule) && (isUndecided(rule) || ruleApplies(rule, facts))
        ? mask | (1n << BigInt(index))
        : mask;
    }, 0n);
  let enforced = dryRun ? 0n : applying((rule) => rule.mode === 'enforce');
  let audited = applying((rule) => dryRun || rule.mode === 'audit');
  const isIntercepted = !dryRun && facts.source === 'declared' && compiled.interceptedTags.includes(tag);
  if (enforced & compiled.byName || isIntercepted) enforced |= compiled.otherResolvers;
  const overflow = compiled.overflow.uids.includes(facts.uid) ? compiled.overflow.gate : 0n;
  // An editor's only rule is on what it may load, which no link of a user's changes.
  if (enforced & ~compiled.trust) enforced |= overflow;
  else if (audited & ~compiled.trust) audited |= overflow;
  if (enforced) enforced |= compiled.guards;
  else if (audited) audited |= compiled.guards;
  return { enforced, audited };
}

/** Returns the gates that hold, given the entries that matched. Mirrors the kernel's settle_gates(). */
export function settleGates(compiled: CompiledPolicy, hits: Feed): Gates {
  let include = hits.include | compiled.outside;
  let { except } = hits;
  for (const [index, { feeds }] of compiled.gates.slice(0, compiled.nestedLists).entries()) {
    if (!(include & ~except & (1n << BigInt(index)))) continue;
    include |= feeds.include;
    except |= feeds.except;
  }
  return include & ~except;
}

/** Returns the gates that refuse a look-up: those that would deny connecting to the name on every port. */
export function lookupGates(compiled: CompiledPolicy, name: string): Gates {
  const hits = compiled.names.match(name);
  const edges = [0, ...hits.flatMap(({ ports }) => [ports.first, ports.last + 1])].filter(
    (port) => port <= 0xffff,
  );
  let refusing = compiled.byName;
  for (const port of new Set(edges)) {
    const here = { include: 0n, except: 0n };
    for (const { ports, include, except } of hits) {
      if (port < ports.first || port > ports.last) continue;
      here.include |= include;
      here.except |= except;
    }
    refusing &= settleGates(compiled, here);
  }
  return refusing;
}
