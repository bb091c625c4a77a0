/** Finds the acts that deserve a look whatever the policy says of them. */
import type { Host } from '../compile/compile.js';
import type { RecordedEvent, RecordedNeighbourhood } from '../journal/record.js';
import { loadPolicy } from '../policy/load.js';
import type { Policy, Rule } from '../policy/model.js';
import { Judge } from './judge.js';
import type { Objection } from './objections.js';

/** As a policy, so that the same judge finds them. Each id names a kind. */
const SENSITIVE = `
lists:
  link local: [169.254.0.0/16, "[fe80::]/10", "[fd00:ec2::254]"]
rules:
  - { id: credential files, rule: agents may not read or write or run credential files }
  - { id: control sockets, rule: agents may not connect to control sockets }
  - { id: startup files, rule: agents may not read or write startup files }
  - { id: link-local and metadata addresses, rule: agents may not connect to link local }
`;

export interface Concern {
  kind: string;
  objection: Objection;
}

export class Sensitive {
  private constructor(private readonly judge: Judge) {}

  static async load(hostFor: (policy: Policy) => Host): Promise<Sensitive> {
    const { policy, diagnostics } = await loadPolicy(SENSITIVE);
    if (!policy) throw new Error(diagnostics[0]?.message);
    return new Sensitive(new Judge(policy, hostFor(policy)));
  }

  introduce({ profile, ...neighbourhood }: RecordedNeighbourhood): void {
    if (!profile) return;
    this.judge.introduce({
      ...neighbourhood,
      profile: { ...profile, tag: 'agent', tags: ['agent'], source: 'declared' },
    });
  }

  /** Reading a startup file is harmless, and counts only with `asIfWriting`. */
  concernAbout(event: RecordedEvent, asIfWriting = false): Concern | undefined {
    for (const objection of this.judge.objectionsTo(event) ?? []) {
      if (objection.reason !== 'rule') continue;
      const matters = ({ id, tags }: Rule): boolean =>
        tags.length > 0 && (id !== 'startup files' || objection.verb === 'write' || asIfWriting);
      const rule = this.judge.rulesBehind(objection).find(matters);
      if (rule) return { kind: rule.id, objection };
    }
    return undefined;
  }
}
