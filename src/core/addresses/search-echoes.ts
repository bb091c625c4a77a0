/** A resolver library tries a name with each search domain in turn. Only the first refusal is logged. */
import { BoundedMap } from '../../base/bounded-map.js';

export const ECHO_MS = 10_000;
const REMEMBERED_NAMES = 1024;

/** Returns the name that the program probably asked for, before its library added search domains. */
function withoutSearchDomains(name: string, searchDomains: string[]): string {
  const lengths = searchDomains.filter((domain) => name.endsWith(`.${domain}`)).map(({ length }) => length);
  if (lengths.length === 0) return name;
  return withoutSearchDomains(name.slice(0, -Math.max(...lengths) - 1), searchDomains);
}

/** Returns one stem for each search domain that the name ends in: the name without that domain. */
export function stemsOf(name: string, searchDomains: string[]): string[] {
  return searchDomains.flatMap((domain) =>
    name.endsWith(`.${domain}`) ? name.slice(0, -domain.length - 1) : [],
  );
}

/**
 * A pod tries each search domain before the name itself, so its first try is not what its program asked for.
 * The second domain is left on, since it makes a service's full name of SERVICE.NAMESPACE.
 */
export function nameAskedInPod(name: string, searchDomains: string[]): string {
  const domain = searchDomains.find((each) => name.endsWith(`.${each}`));
  const stem = domain && domain !== searchDomains[1] ? name.slice(0, -domain.length - 1) : '';
  return stem.includes('.') ? stem : name;
}

export class SearchEchoes {
  private readonly first = new BoundedMap<string, { name: string; time: number }>(REMEMBERED_NAMES);

  /** Whether this asker was just refused the name with another search domain. An exact repeat is no echo. */
  isEcho(asker: string, name: string, searchDomains: string[], time: number): boolean {
    const key = `${asker} ${withoutSearchDomains(name, searchDomains)}`;
    const first = this.first.get(key);
    if (first && first.name !== name && Math.abs(time - first.time) < ECHO_MS) return true;
    this.first.set(key, { name, time });
    return false;
  }
}
