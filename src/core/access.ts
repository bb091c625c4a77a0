/** What a caller of the control socket may see and do. */
import type { Rights } from '../control/request.js';
import type { Caller } from '../kernel/membership.js';
import type { Needs } from './core.js';
import { treeOf } from './neighbourhoods/neighbourhood.js';

/** Root sees everything, a user their own, a limited caller its tree. An unknown neighbourhood is limited. */
export function rightsOf({ adoption, policies }: Needs<'adoption' | 'policies'>, caller: Caller): Rights {
  const own = adoption.find(caller.neighbourhood);
  if (caller.neighbourhood !== undefined && (!own || policies.limits(own)))
    return {
      isLimited: true,
      isAdministrator: false,
      scope: { within: own ? treeOf(own) : caller.neighbourhood },
    };
  const isAdministrator = caller.uid === 0;
  return { isLimited: false, isAdministrator, scope: isAdministrator ? {} : { uid: caller.uid } };
}
