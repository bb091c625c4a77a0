import type { Guest } from '../harness/index.js';

/** The files at or beneath these paths that hold the text. Rejects if a path is missing, which would prove nothing. */
export async function filesHolding(guest: Guest, text: string, paths: string): Promise<string[]> {
  // A file may vanish during the search, so only the paths themselves are required.
  const script = `ls -d ${paths} >/dev/null && { grep -rlsF -D skip -f - ${paths} || :; }`;
  return (await guest.must(script, { stdin: text })).split('\n').filter(Boolean);
}
