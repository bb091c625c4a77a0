/** Whether a file may be loaded. */
import type { Bytes } from '../../base/bytes.js';
import { digestOfEntries } from './entry.js';
import type { Look } from './examiner/protocol.js';
import type { Places, Role } from './places.js';

export interface Judgement {
  places: Places;
  isTrusted(path: Bytes, owner: number | undefined, digest: string): boolean;
  /** Whether a file that needs no trust holds an agent's entry that waits for review. */
  isHeld(path: Bytes): boolean;
}

/** `obstacle` says why the file cannot be trusted at all. */
export interface Loadability {
  trusted: boolean;
  obstacle?: string;
}

export function loadabilityOf(
  path: Bytes,
  role: Role,
  look: Look,
  { places, isTrusted, isHeld }: Judgement,
): Loadability {
  if (look.kind === 'link' && role.needsTrust && look.target && places.isJudgedAtTarget(role, look.target))
    return { trusted: true };
  const obstacle = look.problem ?? look.exposure;
  if (obstacle) return { trusted: false, obstacle };
  return {
    trusted: role.needsTrust
      ? look.entries.length === 0 || isTrusted(path, look.owner, digestOfEntries(look.entries))
      : !isHeld(path),
  };
}
