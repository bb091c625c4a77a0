/** A resolver library tries one name with each search domain in turn. Only the first refusal is news. */

export const ECHO_MS = 10_000;
const REMEMBERED_NAMES = 1024;

/** The name that the program may have given its library. */
function withoutSearchDomains(name: string, searchDomains: string[]): string {
  const lengths = searchDomains.filter((domain) => name.endsWith(`.${domain}`)).map(({ length }) => length);
  if (lengths.length === 0) return name;
  return withoutSearchDomains(name.slice(0, -Math.max(...lengths) - 1), searchDomains);
}

/** The name without each search domain that it ends in. */
export function stemsOf(name: string, searchDomains: string[]): string[] {
  return searchDomains.flatMap((domain) =>
    name.endsWith(`.${domain}`) ? name.slice(0, -domain.length - 1) : [],
  );
}

export class SearchEchoes {
  private readonly first = new Map<string, { name: string; time: number }>();

  /** Whether this asker has just been refused another form of the name. The same form again is no echo. */
  isEcho(asker: string, name: string, searchDomains: string[], time: number): boolean {
    const key = `${asker} ${withoutSearchDomains(name, searchDomains)}`;
    const first = this.first.get(key);
    if (first && first.name !== name && Math.abs(time - first.time) < ECHO_MS) return true;
    if (this.first.size >= REMEMBERED_NAMES) this.first.clear();
    this.first.set(key, { name, time });
    return false;
  }
}
