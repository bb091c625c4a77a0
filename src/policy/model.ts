/** A checked policy: what the parser produces, and what the evaluator and the compiler read. */
import type { Bytes } from '../base/bytes.js';

export type Verb = 'read' | 'write' | 'run' | 'connect' | 'listen';
export type Mode = 'enforce' | 'audit';

/** Both ends included. A protocol without ports, such as ICMP, is judged as port 0. */
export interface PortRange {
  first: number;
  last: number;
}

export type GlobToken =
  | { kind: 'text'; text: Bytes }
  /** `*`: any bytes of one name, or none. */
  | { kind: 'star' }
  /**
   * `?` and `[]`: one character. `members` are ASCII. A negated class also takes a byte of 0xc0 or more,
   * with any number of the bytes from 0x80 to 0xbf that follow it. `?` is a negated class with no members.
   */
  | { kind: 'class'; negated: boolean; members: Bytes };

/** One name between slashes, or `**`: any number of names, none included. */
export type Segment = { kind: 'name'; tokens: GlobToken[] } | { kind: 'any-depth' };

/**
 * A path and all beneath it. Braces are already expanded, so one written entry can give several.
 * A pattern that may match anywhere is anchored at `root` and starts with `any-depth`.
 * The name of an `abstract` unix socket is split at slashes like a path, and empty names are dropped.
 */
export interface PathEntry {
  kind: 'path';
  anchor: 'root' | 'home' | 'workspace' | 'abstract';
  segments: Segment[];
  /** As the user wrote it. */
  text: string;
}

export interface NameEntry {
  kind: 'name';
  /** Lower-case ASCII, without `*.` or a final dot. */
  name: string;
  /** True for `*.name`: every name beneath it, and not the name itself. */
  beneath: boolean;
  ports: PortRange;
  text: string;
}

export interface AddressEntry {
  kind: 'address';
  /** 4 or 16 bytes, zero past the prefix. A v4-mapped address is held as IPv4; no IPv6 entry covers IPv4. */
  network: number[];
  prefixLength: number;
  ports: PortRange;
  text: string;
}

export type Entry = PathEntry | NameEntry | AddressEntry;

/** What `include` holds, less what `except` holds. A named list is one shared object wherever it is used. */
export interface EntryList {
  kind: 'list';
  name?: string;
  /** What a built-in list is for. */
  description?: string;
  /** Set on an exception in a built-in list: the facts that must be true for it to apply. */
  lapse?: string;
  /** Set on the list that stands for programs which a rule names with no path. */
  programs?: string[];
  include: Member[];
  except: Member[];
}

export type Member = Entry | EntryList;

/** What a `when` may ask about a neighbourhood. */
export interface Facts {
  user: string;
  uid: number;
  groups: string[];
  hostname: string;
  exe: string;
  argv: string[];
  /** Empty if the neighbourhood has no workspace. */
  workspace: string;
  tags: string[];
  source: string;
}

export interface Condition {
  source: string;
  /** The facts that it asks about. If absent, it may ask about any. */
  uses?: (keyof Facts)[];
  /** Returns true if the expression fails, so that the rule applies. */
  holds(facts: Facts): boolean;
}

interface RuleBase {
  /** The rule's `id`, or else its sentence as written. Logs name the rule by this. */
  id: string;
  sentence: string;
  /** Singular and lower case, such as `agent`. */
  tags: string[];
  mode: Mode;
  when?: Condition;
  /** Who may lift it from one target: the neighbourhood's user, or the members of this group. */
  ask?: true | string;
  because?: string;
  /** Where the rule stands in its file, counted from 1. */
  line: number;
  column: number;
}

/** Forbids `object`, or with `outside` everything else; in both cases less `except`. */
export interface AccessRule extends RuleBase {
  kind: 'access';
  verbs: Verb[];
  outside: boolean;
  object: Member;
  except: Member[];
}

export interface BecomeRootRule extends RuleBase {
  kind: 'become-root';
}

export type Rule = AccessRule | BecomeRootRule;

export interface PathSet {
  include: PathEntry[];
  except: PathEntry[];
}

/** A match as it was written in the policy. */
export interface ProgramMatch {
  exe?: string;
  script?: string;
  user?: string;
  cgroup?: string;
}

/** A grant goes to neighbourhoods with one of `tags` declared, started by one of `users` or `groups`. */
export interface Grant {
  name: string;
  tags: string[];
  /** Names or uids. */
  users: string[];
  groups: string[];
}

/** `*` stands for any characters, in `host` within one label. In `path`, `{name}` is one segment. */
export interface RequestPattern {
  methods: string[];
  host?: string;
  path: string;
  /** What the request's body must ask for, such as `query`, `mutation:createIssue` or `ec2:Describe*`. */
  operation?: string;
}

export interface Upstream {
  /** The host may start with `*.`, for every name beneath. */
  origin: string;
  /** Empty, or with no final slash. */
  path: string;
  /** A lower-case name, and a value with `{}` for the secret. Absent where the secret signs for AWS. */
  header?: { name: string; template: string };
}

/** Where `secret import` finds a value by default. */
export type ImportSource = { env: string } | { command: string[] };

interface SecretGrantBase extends Grant {
  /** Names and values, with `{key}`, `{url}` and `{host}` yet to be filled in. */
  variables: [string, string][];
  ttlSeconds: number;
  /** Each user may make `count` requests in `seconds`. */
  rate?: { count: number; seconds: number };
}

export interface HttpGrant extends SecretGrantBase {
  kind: 'http';
  upstreams: [Upstream, ...Upstream[]];
  /** The upstreams' own names lead to the gateway. */
  intercept: boolean;
  /** A file of the authorities to trust for the upstream, in place of the system's. */
  ca?: string;
  /** `secret` names a stored `user:password`. */
  proxy?: { origin: string; secret?: string };
  allow: RequestPattern[];
  except: RequestPattern[];
  /** The refs that a git push may create or update. If absent, pushes are not read. */
  push?: string[];
  /** Who may approve a request outside `allow`: the neighbourhood's user, or the members of this group. */
  ask?: true | string;
  /** Variables that would keep a client from using the handle. */
  unset: string[];
  /** Templates of the files that clients need, by name. `{files}` in a variable is their directory. */
  files: [string, string][];
  importFrom?: ImportSource;
}

export interface SshTarget {
  /** Any user, if absent. */
  user?: string;
  host: string;
  port: number;
}

export interface SshGrant extends SecretGrantBase {
  kind: 'ssh';
  targets: SshTarget[];
  /** The file that has the hosts' keys. */
  knownHosts: string;
}

export type SecretGrant = HttpGrant | SshGrant;

export interface ActionArgument {
  /** JSON Schema. */
  schema: { type: string; [keyword: string]: unknown };
  fallback?: string;
  /** What is wrong with a value, as in "must be one of: staging". */
  faultOf(text: string): string | undefined;
}

export interface ActionGrant extends Grant {
  run: string[];
  args: Map<string, ActionArgument>;
  user: string;
  /** Each variable, with the name of the stored secret that it gets. */
  secrets: [string, string][];
  timeoutSeconds: number;
}

/** One act on one target, as a request, an approval or a policy's test names it. */
export interface ExactAct {
  verb: Verb | 'become root' | 'use';
  target: /** With all beneath it. For `become root` it is the program, and `/` is any. */
    | { kind: 'path'; path: Bytes }
    | { kind: 'abstract'; name: Bytes }
    /** A name, an address or `localhost`. A look-up has no ports. */
    | { kind: 'host'; host: string; ports: number[] }
    /** For `use`: a request that a secret's grant does not allow. The gateway judges it, not the kernel. */
    | { kind: 'request'; secret: string; request: string };
}

/** A policy's claim about itself. Its paths may start with `~` or `.`. */
export interface PolicyTest {
  sentence: string;
  tags: string[];
  expected: 'may' | 'may not' | 'must ask';
  acts: ExactAct[];
  line: number;
  column: number;
}

export interface Policy {
  revision?: number;
  rules: Rule[];
  tests: PolicyTest[];
  /** A layer's standing approvals, by their text. Their paths may start with `~` or `.`. */
  allow: Map<string, ExactAct>;
  /** The policy's own lists and the built-in ones, by lower-case name. */
  lists: Map<string, EntryList>;
  /** Every tag that a neighbourhood may be given, the built-in ones included. */
  tags: Map<string, { match: ProgramMatch[]; isHarness?: true }>;
  /** `threshold` is for the tags that `thresholds` lacks. */
  classifier: { mode: Mode | 'off'; threshold: number; thresholds: Record<string, number> };
  environment: { drop: string[]; keep: string[] };
  secrets: Map<string, SecretGrant>;
  actions: Map<string, ActionGrant>;
}

/** What gives `~` and `./` their meaning. Paths are absolute, with symbolic links resolved. */
export interface Places {
  /** Where `~` forbids, it means each of these, each directory directly in /home, and `ownHome`. */
  homes: Bytes[];
  /** Where `~` permits, it means this alone. */
  ownHome?: Bytes;
  workspace?: Bytes;
  /** A git directory outside the workspace. What lies in it is judged as if it lay in `./.git`. */
  gitDirectory?: Bytes;
}

export type Target =
  /** A file or a unix socket. With several names (bind mounts), an entry covers it if it covers any. */
  | { kind: 'path'; paths: Bytes[]; facts?: bigint }
  | { kind: 'abstract'; name: Bytes }
  /** `names` are those that the address was resolved from. Without `address`, only names are matched. */
  | { kind: 'endpoint'; address?: number[]; port: number; names: string[]; listening?: boolean }
  /** A look-up, which is refused if `connect` would be denied to that name on every port. */
  | { kind: 'lookup'; name: string };

/** The confidence at which the classifier's verdict becomes a tag. */
export function thresholdFor(tag: string, { threshold, thresholds }: Policy['classifier']): number {
  return thresholds[tag] ?? threshold;
}
