/** What the journal keeps beside an event, so that it can be judged again under another policy. */
import type { KernelVerb, Use } from '../../abi/generated.js';
import type { Bytes } from '../../base/bytes.js';
import type { Places } from '../../policy/model.js';

export type Trait =
  | 'exec'
  /** The interpreter of a script that was executed just before. */
  | 'interpreter'
  /** `outside` rules do not apply: the target is not a stored file, or is a library. */
  | 'spared'
  | 'symlink'
  | 'directory'
  | 'socket'
  | 'exchange'
  /** A project's config that needed no trust, or had it. */
  | 'cleared'
  /** These three traits mark a file that has no name on the host. */
  | 'unplaced'
  | 'memory'
  | 'own';

/** The time counts from that of the event, in milliseconds. */
export type FileUse = [use: Use, path: Bytes, pid: number, time: number];

/** With `approved`, an approval let it past a rule that asks. */
export type Act = BareAct & { approved?: true };

type BareAct =
  /** Without `paths`, the event's target is the file's one name. `facts` are masks, one for each name. */
  | { kind: 'path'; verbs: KernelVerb[]; paths?: Bytes[]; traits?: Trait[]; facts?: [number] }
  | { kind: 'move'; from: Bytes[]; to: Bytes[]; traits?: Trait[]; facts?: [number, number] }
  | { kind: 'abstract'; name: Bytes }
  /** `names` were looked up, the most recent first; `hostNames` are those in /etc/hosts. */
  | {
      kind: 'connect';
      address: string;
      port: number;
      names: string[];
      hostNames: string[];
      listener?: 'own' | 'none';
      /** Only other processes looked `names` up, so this one was given the address. */
      byAddress?: true;
    }
  | { kind: 'listen'; address: string; port: number }
  /** `stems` are what is left of the name without each search domain that it ends in. */
  | { kind: 'lookup'; stems: string[] }
  /** Any rule with one of these verbs denies the act, whatever the rule's object. */
  | { kind: 'blanket'; verbs: KernelVerb[] }
  /** The files that were used, for `show`. It has too few facts to be judged again. */
  | { kind: 'files'; uses: FileUse[] }
  /** A second policy also denied the act, and the first one's event describes it; or a layer denied it. */
  | { kind: 'repeat' };

/** What rules can ask about a neighbourhood, except its command line, which may hold secrets. */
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
  /** Absent if it began under a release that did not record the files that were used. */
  recordsFiles?: true;
}

export function profileOf(neighbourhood: Profile): Profile {
  const { id, lineage, pid, exe, uid, user, groups, tag, tags, source, confidence, places, recordsFiles } =
    neighbourhood;
  return { id, lineage, pid, exe, uid, user, groups, tag, tags, source, confidence, places, recordsFiles };
}

export interface Circumstances {
  act?: Act;
  /** The actor's neighbourhood and those that enclose it. */
  lineage?: (Profile & { pod?: string })[];
}
