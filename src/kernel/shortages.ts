/** How often the hooks have run out of something, and so refused an act or limited a process. */
import { SHORTAGES, type Shortage } from '../abi/generated.js';
import { words } from './encoding.js';
import { openMap } from './programs.js';

/** The counts run from when the programs were first loaded. */
export function countShortages(): Record<Shortage, number> {
  const map = openMap('shortages');
  try {
    const counts = SHORTAGES.map((kind, index) => [kind, Number(map.get(words(index))?.readBigUInt64LE(0))]);
    return Object.fromEntries(counts);
  } finally {
    map.close();
  }
}
