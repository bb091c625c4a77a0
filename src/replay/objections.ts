/** What the kernel would have against a recorded act: bpf/lsm/file_rules.h and address_rules.h, over one view. */
import { type CompiledPolicy, lookupGates } from '../compile/compile.js';
import type { Gates, KernelVerb } from '../compile/layout.js';
import type { Act, Trait } from '../journal/act.js';
import { DNS_PORT } from '../kernel/abi.js';
import { parseAddress } from '../policy/address.js';
import type { Bytes, Places, Target } from '../policy/model.js';
import { Automaton, type Finding } from './automaton.js';

/** The rules that one channel holds for one neighbourhood. */
export interface View {
  gates: Gates;
  /** With those of the neighbourhoods around it and in it. */
  lineageGates: Gates;
  enforced: boolean;
  places: Omit<Places, 'homes'>;
}

export interface Objection {
  view: View;
  gates: Gates;
  verb: KernelVerb | 'resolve';
  /** Absent where the rule's object plays no part. */
  target?: Target;
  /** `copy` is a directory's rename that fails with no event, and that `mv` then does by copying. */
  reason: 'rule' | 'nameless' | 'sheds-limit' | 'reserved-name' | 'directory-move' | 'copy';
}

type Of<Kind extends Act['kind']> = Extract<Act, { kind: Kind }>;
type Objector = (
  gates: Gates,
  verb: Objection['verb'],
  target?: Target,
  reason?: Objection['reason'],
) => void;

const ALL = ~0n;
const PATH_VERBS = ['write', 'read', 'run', 'connect-unix'] as const;
const NO_TRAITS: Trait[] = [];

export class Objections {
  private readonly automaton: Automaton;

  constructor(private readonly compiled: CompiledPolicy) {
    this.automaton = new Automaton(compiled);
  }

  /** Appends them in the kernel's order. `shown` is the event's target. */
  collect(found: Objection[], view: View, act: Act, shown: string): void {
    const object: Objector = (against, verb, target, reason = 'rule') => {
      if (!against) return;
      const gates = against & view.gates & ~this.compiled.otherResolvers;
      if (gates) found.push({ view, gates, verb, target, reason });
    };
    const { verbs } = this.compiled;
    switch (act.kind) {
      case 'path':
        this.toPath(object, view, act, act.paths ?? [shown]);
        break;
      case 'move':
        this.toMove(object, view, act);
        break;
      case 'abstract':
        object(
          this.automaton.holds(this.automaton.abstract(act.name)) & verbs['connect-unix'],
          'connect-unix',
          act,
        );
        break;
      case 'connect':
        this.toConnection(object, view, act);
        break;
      case 'listen':
        this.toListening(object, act);
        break;
      case 'lookup':
        if (act.stems.every((stem) => this.refuses(view, stem))) this.toLookup(object, shown);
        break;
      case 'blanket':
        for (const verb of act.verbs) object(verbs[verb], verb);
    }
  }

  private reserving(finding: Finding): Gates {
    const { reserved, maybe } = this.automaton.outlook(finding);
    return reserved & maybe;
  }

  private toPath(
    object: Objector,
    view: View,
    { verbs, traits = NO_TRAITS }: Of<'path'>,
    paths: Bytes[],
  ): void {
    const { compiled } = this;
    const spared = traits.includes('spared');
    const having = (verb: KernelVerb): Gates => compiled.verbs[verb] & (spared ? ~compiled.outside : ALL);
    const target: Target = { kind: 'path', paths };
    if (traits.includes('memory') || traits.includes('own')) {
      const against = traits.includes('own') ? compiled.outside : spared ? 0n : ALL;
      if (verbs.includes('run')) object(against & having('run'), 'run', target, 'nameless');
      return;
    }
    const finding = traits.includes('unplaced') ? undefined : this.automaton.path(paths, view.places);
    const lapsed = traits.includes('cleared') ? compiled.trust : 0n;
    const holds = finding ? this.automaton.holds(finding) & ~lapsed : ALL;
    for (const verb of PATH_VERBS)
      if (verbs.includes(verb)) object(holds & having(verb), verb, target, finding ? 'rule' : 'nameless');
    if (finding && traits.includes('symlink'))
      object(this.reserving(finding) & having('write'), 'write', target, 'reserved-name');
  }

  private toMove(object: Objector, view: View, { from, to, traits = NO_TRAITS }: Of<'move'>): void {
    const { verbs, trust } = this.compiled;
    if (traits.includes('memory') || traits.includes('own')) return;
    if (traits.includes('unplaced')) {
      object(verbs.write, 'write', { kind: 'path', paths: from }, 'nameless');
      return;
    }
    const sideAt = (paths: Bytes[]) => {
      const finding = this.automaton.path(paths, view.places);
      return {
        finding,
        holds: this.automaton.holds(finding),
        target: { kind: 'path', paths } satisfies Target,
      };
    };
    const sides = [sideAt(from), sideAt(to)] as const;
    for (const { holds, target } of sides) object(holds & verbs.write, 'write', target);
    for (const { finding, target } of traits.includes('symlink') ? sides : [])
      object(this.reserving(finding) & verbs.write, 'write', target, 'reserved-name');

    const directions = traits.includes('exchange') ? [sides, [sides[1], sides[0]] as const] : [sides];
    for (const [source, destination] of directions) {
      const shed = (verb: KernelVerb): void => {
        const gates = verbs[verb] & view.gates;
        const kept = destination.holds & gates;
        if (kept & ~trust) return;
        object(source.holds & gates & (kept ? ~trust : ALL), 'write', source.target, 'sheds-limit');
      };
      shed('read');
      if (!traits.includes('directory')) {
        shed(traits.includes('socket') ? 'connect-unix' : 'run');
        continue;
      }
      const loosened =
        this.automaton.outlook(source.finding).maybe & ~this.automaton.outlook(destination.finding).always;
      const atStake =
        (((verbs.read | verbs.run | verbs['connect-unix']) & loosened) | verbs.write) &
        this.automaton.changedBeneath(source.finding, destination.finding) &
        view.gates;
      const reserved = [source, destination].find(({ finding }) => this.reserving(finding) & atStake);
      object(atStake, 'write', (reserved ?? destination).target, reserved ? 'directory-move' : 'copy');
    }
  }

  private refuses(view: View, name: string): boolean {
    return (lookupGates(this.compiled, name) & view.lineageGates) !== 0n;
  }

  private toLookup(object: Objector, name: string): void {
    object(lookupGates(this.compiled, name), 'resolve', { kind: 'lookup', name });
  }

  private toConnection(object: Objector, view: View, act: Of<'connect'>): void {
    const { compiled } = this;
    const { port, listener } = act;
    const address = parseAddress(act.address);
    const steered = port === DNS_PORT && view.lineageGates & compiled.byName;
    if (!address || listener === 'own' || steered) return;
    if (act.names[0] !== undefined) this.toLookup(object, act.names[0]);

    const names = [...act.names.filter((name) => !this.refuses(view, name)), ...act.hostNames];
    const finding = this.automaton.endpoint(address, port, false);
    for (const { ports, include, except } of names.flatMap((name) => compiled.names.match(name))) {
      if (port < ports.first || port > ports.last) continue;
      finding.include |= include;
      finding.except |= except;
    }
    const gates = this.automaton.holds(finding) & compiled.verbs.connect & view.gates;
    // With nobody listening, the program gets the error that it got anyway.
    if (listener !== 'none' || gates & ~compiled.outside)
      object(gates, 'connect', { kind: 'endpoint', address, port, names });
  }

  private toListening(object: Objector, { address: written, port }: Of<'listen'>): void {
    const address = parseAddress(written);
    if (!address) return;
    const holds = port === 0 ? ALL : this.automaton.holds(this.automaton.endpoint(address, port, true));
    object(holds & this.compiled.verbs.listen, 'listen', { kind: 'endpoint', address, port, names: [] });
  }
}
