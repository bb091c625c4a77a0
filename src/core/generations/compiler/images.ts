/** A compiled policy and its matches as plain data, which can cross from a thread and be stored. */
import { type CompiledPolicy, compilePolicy, type Host } from '../../../compile/compile.js';
import type { Feed } from '../../../compile/gate-masks.js';
import { compileMatches, matchesWithLinks } from '../../../compile/matches.js';
import { type NameHit, NameIndex } from '../../../compile/name-index.js';
import { tagsWithRules } from '../../../policy/match.js';
import type { Policy, Rule } from '../../../policy/model.js';

export interface Image extends Omit<CompiledPolicy, 'gates' | 'names' | 'table'> {
  table: Uint8Array;
  matches: Uint8Array;
  /** A rule of the policy is given by its index, and one of agentguard's own as it is. */
  gates: { feeds: Feed; rules: (number | Rule)[] }[];
  names: [string, NameHit[]][];
}

/** A rule's copies for users' links keep its place in the file. */
function placeOf({ line, column, id, tags }: Rule): string {
  return `${line} ${column} ${tags} ${id}`;
}

/** A layer gives no tags, so its image needs no matches. */
export function imageOfRules(policy: Policy, host: Host): Image {
  const { gates, names, ...compiled } = compilePolicy(policy, host);
  const indexes = new Map(policy.rules.map((rule, index) => [placeOf(rule), index]));
  return {
    ...compiled,
    matches: new Uint8Array(),
    gates: gates.map(({ feeds, rules }) => ({
      feeds,
      rules: rules.map((rule) => indexes.get(placeOf(rule)) ?? rule),
    })),
    names: [...names.entries()],
  };
}

export class ImageBuilder {
  /** Most changes to a policy leave its matches as they were. */
  private lastMatches?: { inputs: string; table: Uint8Array };

  build(policy: Policy, host: Host): Image {
    return { ...imageOfRules(policy, host), matches: this.matchesOf(policy, host) };
  }

  private matchesOf(policy: Policy, { homes, links, uids = {}, layerTags }: Host): Uint8Array {
    const tags = tagsWithRules(policy, layerTags);
    const written = tags.map((tag) => policy.tags.get(tag));
    const hasOwn = written.some((tag) => tag?.match.length);
    const inputs = JSON.stringify([tags, written, uids, homes, hasOwn && links]);
    if (this.lastMatches?.inputs !== inputs) {
      const uidOf = (user: string): number | undefined =>
        Object.hasOwn(uids, user) ? uids[user] : undefined;
      this.lastMatches = {
        inputs,
        table: compileMatches(matchesWithLinks(policy, tags, links), homes, uidOf),
      };
    }
    return this.lastMatches.table;
  }
}

export function asBuffer({ buffer, byteOffset, byteLength }: Uint8Array): Buffer {
  return Buffer.from(buffer, byteOffset, byteLength);
}

/** `policy` is parsed from the text that the image was built from. */
export function readImage(
  { table, gates, names, matches: _, ...masks }: Image,
  policy: Policy,
): CompiledPolicy {
  return {
    ...masks,
    table: asBuffer(table),
    gates: gates.map(({ feeds, rules }) => ({
      feeds,
      rules: rules.map((rule) => (typeof rule === 'number' ? (policy.rules[rule] as Rule) : rule)),
    })),
    names: new NameIndex(names),
  };
}
