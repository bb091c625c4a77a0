/** Bounds far above real use, so that no policy is slow to load. docs/reference/policy.md lists them. */
import { MAX_LEASE_RANGES } from '../abi/generated.js';

export const LIMITS = {
  fileBytes: 2 * 1024 * 1024,
  yamlDepth: 32,
  /** Counted with every alias written out. */
  yamlValues: 200_000,
  rules: 10_000,
  tags: 1_000,
  listDepth: 16,
  /** For the name of a list or a tag, or a rule's id. */
  nameLength: 200,
  entryLength: 4096,
  bracesPerEntry: 32,
  expansionsPerEntry: 1024,
  charactersPerEntry: 100_000,
  /** These three are counted with every brace expanded. */
  entries: 100_000,
  entryCharacters: 2_000_000,
  /** Names between slashes, and wildcards. */
  pathParts: 250_000,
  portRangesPerName: MAX_LEASE_RANGES,
  variablePatterns: 10_000,
  conditionLength: 4096,
  conditionCharacters: 100_000,
  /** A regular expression's size is its length times its largest counted repetitions. */
  regexSize: 10_000,
  regexTotalSize: 100_000,
  conditionSteps: 10_000_000,
  /** Secrets, actions, and each list or mapping in one. */
  grantItems: 256,
  grantSeconds: 86_400,
  tests: 1_000,
  /** Tighter bounds for a user's or a project's file, which any user can hand to the daemon. */
  layer: { fileBytes: 32 * 1024, entries: 2_000, allow: 64, conditions: 8, conditionLength: 200 },
  errors: 100,
  warnings: 100,
} as const;

export function formatCount(count: number): string {
  return String(count).replace(/\B(?=(\d{3})+$)/g, ',');
}
