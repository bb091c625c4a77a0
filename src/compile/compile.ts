/** A policy as the bytes of a kernel table. The same policy and host always give the same bytes. */
import { isTrustRule } from '../policy/catalogue.js';
import { ruleApplies } from '../policy/evaluate.js';
import type { Bytes, Facts, Policy, Rule, Verb } from '../policy/model.js';
import { AddressPatterns } from './address-patterns.js';
import { type BuiltInRules, builtInRules, type OwnFiles } from './built-in-rules.js';
import { Dfa } from './dfa.js';
import { buildCircuit, type Circuit, type Gate, gatesWhere } from './gates.js';
import { type Feed, type Gates, HEADER, KERNEL_VERBS, type KernelVerb, STARTS } from './layout.js';
import { type Link, withLinks } from './links.js';
import { NameIndex } from './name-index.js';
import { Nfa } from './nfa.js';
import { packStates } from './pack.js';
import { PathPatterns } from './path-patterns.js';

export { CompileError } from './error.js';

/** What a table takes from the machine that it is for. */
export interface Host {
  homes: Bytes[];
  links: Link[];
  ownFiles: OwnFiles;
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
  /** Connect rules that look-ups matter to. */
  byName: Gates;
  /** Read rules that lapse for a cleared file. */
  trust: Gates;
  /** agentguard's own rules: the guards, and the one that closes other resolvers' sockets. */
  guards: Gates;
  otherResolvers: Gates;
  names: NameIndex;
  states: number;
}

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

/** The rules that have an entry of one of these kinds. */
function gatesWithEntries({ wires }: Circuit, kinds: string[]): Gates {
  return wires.reduce(
    (mask, { entry, ruleGates }) => (kinds.includes(entry.kind) ? mask | ruleGates : mask),
    0n,
  );
}

function writeHeader(compiled: CompiledPolicy, starts: number[]): void {
  const { table } = compiled;
  table.writeUInt16LE(compiled.nestedLists, HEADER.nestedLists);
  table.writeUInt16LE(Number(compiled.enforces), HEADER.enforces);
  for (const [index, cell] of starts.entries()) table.writeUInt32LE(cell, HEADER.starts + 4 * index);
  for (const [index, verb] of KERNEL_VERBS.entries()) {
    table.writeBigUInt64LE(compiled.verbs[verb], HEADER.verbs + 8 * index);
  }
  table.writeBigUInt64LE(compiled.outside, HEADER.outside);
  table.writeBigUInt64LE(compiled.byName, HEADER.byName);
  table.writeBigUInt64LE(compiled.otherResolvers, HEADER.silent);
  table.writeBigUInt64LE(compiled.trust, HEADER.trust);
  table.writeBigUInt64LE(compiled.permitting, HEADER.permitting);
  for (const [index, { feeds }] of compiled.gates.entries()) {
    table.writeBigUInt64LE(feeds.include, HEADER.feeds + 16 * index);
    table.writeBigUInt64LE(feeds.except, HEADER.feeds + 16 * index + 8);
  }
}

export function compilePolicy(policy: Policy, host: Host): CompiledPolicy {
  const builtIn = builtInRules(host.ownFiles);
  const circuit = buildCircuit(withLinks(policy, host.links).rules, [
    builtIn.otherResolvers,
    ...builtIn.guards,
  ]);
  const { gates, nestedLists, permitting } = circuit;

  const nfa = new Nfa();
  const paths = new PathPatterns(nfa, host.homes);
  const addresses = new AddressPatterns(nfa);
  const names = new NameIndex();
  for (const wire of circuit.wires) {
    const { entry } = wire;
    if (entry.kind === 'path') paths.add(entry, wire);
    else if (entry.kind === 'address') addresses.add(entry, wire);
    else names.add(entry, wire);
  }
  const startNodes = { ...paths.finish(), address: [addresses.root] };
  const dfa = new Dfa();
  const starts = STARTS.map((start) => dfa.build(startNodes[start]));

  const verbs = verbGates(gates, builtIn);
  const outside = outsideGates(gates);
  // A rule that names only unix sockets does not limit IP, and so refuses no kind of socket.
  verbs.connect &= outside | gatesWithEntries(circuit, ['address', 'name']);
  const compiled: CompiledPolicy = {
    table: packStates(dfa.states),
    gates,
    nestedLists,
    permitting,
    enforces: policy.rules.some((rule) => rule.mode === 'enforce'),
    verbs,
    outside,
    byName: verbs.connect & (outside | gatesWithEntries(circuit, ['name'])),
    trust: gatesWhere(gates, isTrustRule),
    guards: gatesWhere(gates, (rule) => builtIn.guards.some((guard) => guard === rule)),
    otherResolvers: gatesWhere(gates, (rule) => rule === builtIn.otherResolvers),
    names,
    states: dfa.states.length,
  };
  writeHeader(
    compiled,
    starts.map((state) => state?.cell ?? 0),
  );
  return compiled;
}

/** `struct binding`. */
export interface Binding {
  enforced: Gates;
  audited: Gates;
}

/**
 * The gates that apply to a neighbourhood through its own tag; the kernel adds those of the
 * neighbourhoods around it. In a dry run, every rule only audits. A `when` that asks about an
 * `unknown` fact holds.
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
    // The rules of one gate all apply alike.
    compiled.gates.reduce((mask, { rules: [rule] }, index) => {
      return rule?.tags.includes(tag) && test(rule) && (isUndecided(rule) || ruleApplies(rule, facts))
        ? mask | (1n << BigInt(index))
        : mask;
    }, 0n);
  let enforced = dryRun ? 0n : applying((rule) => rule.mode === 'enforce');
  let audited = applying((rule) => dryRun || rule.mode === 'audit');
  if (enforced & compiled.byName) enforced |= compiled.otherResolvers;
  if (enforced) enforced |= compiled.guards;
  else if (audited) audited |= compiled.guards;
  return { enforced, audited };
}

/** The rules that hold, given the entries that matched: what settle_gates() does in the kernel. */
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

/** The rules that refuse a look-up: those that would deny connecting to the name on every port. */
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
