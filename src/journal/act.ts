/** What the journal keeps beside an event, so that it can be judged again under another policy. */
import type { KernelVerb } from '../compile/layout.js';
import type { Bytes, Places } from '../policy/model.js';

export type Trait =
  | 'exec'
  /** Run for a script that was executed just before. */
  | 'interpreter'
  /** `outside` rules do not apply: it is no stored file, or it is a library. */
  | 'spared'
  | 'symlink'
  | 'directory'
  | 'socket'
  | 'exchange'
  /** A project's config that needed no trust, or had it. */
  | 'cleared'
  /** These three have no name on the host. */
  | 'unplaced'
  | 'memory'
  | 'own';

export type Act =
  /** Without `paths`, the event's target is the file's one name. */
  | { kind: 'path'; verbs: KernelVerb[]; paths?: Bytes[]; traits?: Trait[] }
  | { kind: 'move'; from: Bytes[]; to: Bytes[]; traits?: Trait[] }
  | { kind: 'abstract'; name: Bytes }
  /** `names` were looked up, the most recent first; `hostNames` are those in /etc/hosts. */
  | {
      kind: 'connect';
      address: string;
      port: number;
      names: string[];
      hostNames: string[];
      listener?: 'own' | 'none';
    }
  | { kind: 'listen'; address: string; port: number }
  /** `stems` are what is left of the name without each search domain that it ends in. */
  | { kind: 'lookup'; stems: string[] }
  /** Any rule with one of these verbs refuses it, whatever its object. */
  | { kind: 'blanket'; verbs: KernelVerb[] }
  /** A second policy objected too, and the first one's event stands for the act. */
  | { kind: 'repeat' };

/** What rules can ask about a neighbourhood, but for its command line, which may hold secrets. */
export interface Profile {
  id: number;
  lineage: number[];
  pid: number;
  exe: string;
  uid: number;
  user: string;
  groups: string[];
  tag: string;
  tags: string[];
  source: 'declared' | 'matched' | 'learned';
  confidence?: number;
  places: Omit<Places, 'homes'>;
}

export function profileOf(neighbourhood: Profile): Profile {
  const { id, lineage, pid, exe, uid, user, groups, tag, tags, source, confidence, places } = neighbourhood;
  return { id, lineage, pid, exe, uid, user, groups, tag, tags, source, confidence, places };
}

export interface Circumstances {
  act?: Act;
  /** The neighbourhoods around the act. */
  lineage?: Profile[];
}
