/** Whether a file may be loaded. */
import type { Bytes } from '../policy/model.js';
import { digestOfEntries } from './entry.js';
import type { Look } from './examiner/protocol.js';
import type { Places, Role } from './places.js';

export interface Judgement {
  places: Places;
  isTrusted(path: Bytes, owner: number | undefined, digest: string): boolean;
}

/** `obstacle` is what keeps it from being trusted at all. */
export interface Standing {
  trusted: boolean;
  obstacle?: string;
}

export function standingOf(path: Bytes, role: Role, look: Look, { places, isTrusted }: Judgement): Standing {
  if (look.kind === 'link' && role.needsTrust && look.target && places.isJudgedAtTarget(role, look.target))
    return { trusted: true };
  const obstacle = look.problem ?? look.exposure;
  if (obstacle) return { trusted: false, obstacle };
  return {
    trusted:
      !role.needsTrust ||
      look.entries.length === 0 ||
      isTrusted(path, look.owner, digestOfEntries(look.entries)),
  };
}
