/** Searches areas for links and hard links. Each `run` asks again, and mostly nothing has changed. */
import { BoundedMap } from '../../../base/bounded-map.js';
import type { Link } from '../../../compile/links.js';
import type { Policy } from '../../../policy/model.js';
import { HardLinkFinder } from '../hard-links.js';
import { findLinks } from '../host.js';
import type { LinkFinder } from '../link-finder.js';
import { movesOfPolicyFile } from '../moves.js';
import type { AreaQuestion, Findings } from './protocol.js';

const REMEMBERED_AREAS = 64;
/** For naming the default place of a policy's file, whoever owns that file. */
const ANY_HOME = '/root';

interface Search {
  inputs: string;
  finder: LinkFinder;
  links: Link[];
  hardLinkFinder?: HardLinkFinder;
}

export class Areas {
  private readonly last = new BoundedMap<string, Search>(REMEMBERED_AREAS);

  constructor(private readonly policy: Policy) {}

  search({ home, homes, moves, policyFile, hardLinks }: AreaQuestion): Findings {
    if (policyFile !== undefined) {
      const area = { homes, moves: movesOfPolicyFile(policyFile, ANY_HOME) };
      return { links: findLinks(this.policy, area).links.filter(({ moved }) => moved), hardLinks: [] };
    }
    const inputs = JSON.stringify([home, homes, moves]);
    let search = this.last.get(home?.written ?? '');
    if (search?.inputs !== inputs || !search.finder.isCurrent()) {
      search = { inputs, ...findLinks(this.policy, { home, homes, moves }) };
      this.last.set(home?.written ?? '', search);
    }
    const { links } = search;
    if (!hardLinks) return { links, hardLinks: [] };
    search.hardLinkFinder ??= new HardLinkFinder(this.policy, { homes, links });
    return { links, hardLinks: search.hardLinkFinder.find(home?.real, hardLinks) };
  }
}
