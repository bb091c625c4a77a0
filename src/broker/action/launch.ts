/** What the daemon sends the launcher on this descriptor, where the launcher answers only if it fails. */
export const LAUNCH_DESCRIPTOR = 3;

export interface Launch {
  neighbourhood: number;
  uid: number;
  /** The primary one first. */
  groups: string[];
  argv: string[];
  /** NAME=VALUE */
  environment: string[];
}
