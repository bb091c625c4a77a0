/** A lapse is an exception in a built-in list that counts only while some facts about the act are true. */
import { ACT_FACTS, FIRST_HARNESS_FACT } from '../abi/generated.js';
import type { EntryList, Member } from './model.js';

/** The kernel identifies a running harness by its position here, so a new harness goes at the end. */
export const HARNESSES = [
  ...['claude', 'codex', 'gemini', 'qwen', 'copilot', 'cursor', 'opencode'],
  ...['aider', 'goose', 'cline', 'amp', 'continue', 'crush'],
] as const;

export type ActFact = (typeof ACT_FACTS)[number] | (typeof HARNESSES)[number];

const BITS = new Map<string, bigint>([
  ...ACT_FACTS.map((name, index) => [name, 1n << BigInt(index)] as const),
  ...HARNESSES.map((name, index) => [name, 1n << BigInt(FIRST_HARNESS_FACT + index)] as const),
]);

export function factMask(names: readonly string[]): bigint {
  return names.reduce((mask, name) => {
    const bit = BITS.get(name);
    if (bit === undefined) throw new Error(`a lapse asks for the unknown fact "${name}"`);
    return mask | bit;
  }, 0n);
}

/** Returns a mask for each need: `save|remove tool` needs `save` or `remove`, and also `tool`. */
export function needsOf(lapse: string): bigint[] {
  return lapse.split(' ').map((choices) => factMask(choices.split('|')));
}

export function meets(needs: bigint[], facts: bigint): boolean {
  return needs.every((choices) => (choices & facts) !== 0n);
}

export function isLapse(member: Member): member is EntryList & { lapse: string } {
  return member.kind === 'list' && member.lapse !== undefined;
}

/** What is true of a file that no agent has written or moved, whoever acts on it. */
export function ordinaryFacts(verb: string): bigint {
  const kind: ActFact[] = verb === 'write' ? ['save'] : verb === 'read' ? ['read'] : [];
  return factMask([...kind, 'in-place', 'unmarked']);
}
