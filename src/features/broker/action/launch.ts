/** The daemon sends a Launch on this descriptor. The launcher writes back only if it fails. */
export const LAUNCH_DESCRIPTOR = 3;

export interface Launch {
  neighbourhood: number;
  uid: number;
  /** The primary group comes first. */
  groups: string[];
  argv: string[];
  /** NAME=VALUE */
  environment: string[];
}
