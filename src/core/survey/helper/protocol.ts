/** What the daemon asks of a survey helper: everything that needs a home, a process's memory or NSS. */
import * as v from 'valibot';
import type { Bytes } from '../../../base/bytes.js';
import type { Host } from '../../../compile/compile.js';
import type { Link } from '../../../compile/links.js';
import type { Terminal } from '../../../kernel/membership.js';
import type { Places } from '../../../policy/model.js';
import type { Account } from '../../../sys/accounts.js';
import type { Replies } from '../../../sys/helper/helper.js';
import type { LinkedFile } from '../hard-links.js';
import type { Area } from '../host.js';
import type { Setting } from '../moves.js';

type Workspace = Pick<Places, 'workspace' | 'gitDirectory'>;

export interface StartQuestion extends Workspace {
  pid: number;
  uid: number;
  /** If given, the workspace is found from this working directory. */
  directory?: Bytes;
  /** False if an agent started the process, and so chose its environment. */
  isUsersOwn: boolean;
}

/** What a neighbourhood's first process started with. */
export interface ProcessStart extends Workspace {
  account: Account;
  terminal?: Terminal;
  /** The moved locations and the editor's ports, which are absent unless the start is the user's own. */
  own?: { settings: Setting[]; editorPorts: number[] };
}

export interface Findings {
  links: Link[];
  hardLinks: LinkedFile[];
}

export interface AreaQuestion extends Area {
  /** The number that `learnPolicy` was given. */
  policy: number;
  /** Searches only for this file, which is protected like ~/.config/agentguard/policy.yaml. */
  policyFile?: Bytes;
  /** The hard links found last time. Without them, none are searched for. */
  hardLinks?: LinkedFile[];
}

export interface LayerQuestion {
  text: string;
  /** The text has yet to pass its checks. */
  isNew: boolean;
  /** Versions whose rules stay beside the text's. */
  earlier: string[];
  tags: [string, { match: []; isHarness?: true }][];
  home?: Bytes;
  /** The digest of an image that need not be sent again. */
  known?: string;
}

export type LayerAnswer =
  | { problem: string }
  /** `earlier` has only the versions that still add rules, and `kept` the indexes of those. */
  | { earlier: string[]; kept: number[][]; digest: string; host: Host; image?: string };

export type SurveyCalls = {
  learnPolicy(policy: { number: number; text: string }): Promise<void>;
  /** `stamp` changes whenever an account may have. */
  listHomes(body: null): { stamp: string; homes: { written: Bytes; uids: number[] }[] };
  /** The accounts are those of `uids` and of the directory's owner. */
  resolveHome(home: { written: Bytes; uids: number[] }): { real: Bytes; accounts: Account[] };
  searchArea(question: AreaQuestion): Findings;
  stillLinked(files: LinkedFile[]): LinkedFile[];
  account(uid: number): Account;
  /** The uid of each of these users who exists. */
  uids(users: string[]): Record<string, number>;
  processStart(question: StartQuestion): Promise<ProcessStart>;
  /** For each interpreter, its script's real name and its written one, if it has a script. */
  scripts(pids: number[]): Bytes[][];
  /** Those of the paths at which there is, or may be, anything. */
  existing(paths: Bytes[]): Bytes[];
  compileLayer(question: LayerQuestion): Promise<LayerAnswer>;
};

const [text, number, flag] = [v.string(), v.number(), v.optional(v.boolean())];
const maybeText = v.optional(text);
const ACCOUNT = v.object({ uid: number, user: text, groups: v.array(text), home: maybeText });
const MOVE = { path: text, target: text, home: maybeText, list: maybeText, sparesWorkspace: flag };
const LINK = v.object({ ...MOVE, trusted: v.boolean(), uid: v.optional(number), moved: flag, excess: flag });
const DECIMAL = v.pipe(text, v.digits());
const LINKED_FILES = v.array(
  v.object({ path: text, device: DECIMAL, inode: DECIMAL, verb: v.picklist(['read', 'write']) }),
);
const SETTING = v.object({
  source: text,
  key: text,
  moves: v.array(v.object({ ...MOVE, uid: number })),
  partial: flag,
});

export const REPLIES: Replies<SurveyCalls> = {
  learnPolicy: v.void(),
  listHomes: v.object({ stamp: text, homes: v.array(v.object({ written: text, uids: v.array(number) })) }),
  resolveHome: v.object({ real: text, accounts: v.array(ACCOUNT) }),
  searchArea: v.object({ links: v.array(LINK), hardLinks: LINKED_FILES }),
  stillLinked: LINKED_FILES,
  account: ACCOUNT,
  uids: v.record(text, number),
  processStart: v.object({
    account: ACCOUNT,
    workspace: maybeText,
    gitDirectory: maybeText,
    terminal: v.optional(v.object({ fs: number, device: number })),
    own: v.optional(v.object({ settings: v.array(SETTING), editorPorts: v.array(number) })),
  }),
  scripts: v.array(v.array(text)),
  existing: v.array(text),
  compileLayer: v.union([
    v.object({ problem: text }),
    v.object({
      earlier: v.array(text),
      kept: v.array(v.array(number)),
      digest: text,
      host: v.object({
        homes: v.array(text),
        links: v.array(LINK),
        ownFiles: v.object({ readable: v.array(text), private: v.array(text) }),
      }),
      image: maybeText,
    }),
  ]),
};

/** The applied policy, a dry run, and one that is about to replace either. */
export const REMEMBERED_POLICIES = 3;
