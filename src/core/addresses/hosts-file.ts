import { isIP } from 'node:net';

export interface HostsEntry {
  /** Lower case, with no final dot. */
  name: string;
  /** As written, without any `%scope`. */
  address: string;
}

/** One entry per name and alias, in the file's order. Like libc, it skips lines that it cannot read. */
export function parseHostsFile(text: string): HostsEntry[] {
  return text.split('\n').flatMap((line) => {
    const [written = '', ...names] = (line.split('#', 1)[0] ?? '').trim().split(/\s+/);
    if (!isIP(written)) return [];
    const address = written.replace(/%.*/, '');
    return names
      .map((name) => ({ name: name.toLowerCase().replace(/\.$/, ''), address }))
      .filter(({ name }) => name !== '');
  });
}
