/** A day of ten users' agents under a dry run, as the daemon would hand it to the journal. */
import type { Act, Profile } from '../src/core/journal/act.js';
import type { JournalEvent } from '../src/core/journal/event.js';

export const DAY_START = Date.parse('2026-01-05T00:00:00Z');
export const RARE_RULE = 'agents may not read credential files';
const DAY_MS = 86_400_000;
const EVENTS_PER_NEIGHBOURHOOD = 2000;
const PROGRAMS = ['bash', 'git', 'node', 'rg', 'cc', 'make', 'python3', 'curl', 'sed', 'cat'];

type LoggedAction = Pick<JournalEvent, 'action' | 'target'> & Partial<JournalEvent> & { act: Act };

function profileOf(id: number): Profile {
  const user = `user${id % 10}`;
  const tag = id % 100 === 7 ? 'browser' : 'agent';
  const places = { ownHome: `/home/${user}`, workspace: `/home/${user}/src/project${id % 7}` };
  const [exe, uid] = ['/usr/local/bin/claude', 1000 + (id % 10)];
  return {
    id,
    lineage: [id],
    pid: id,
    exe,
    uid,
    user,
    groups: [user],
    tag,
    tags: [tag],
    source: 'declared',
    places,
  };
}

/** Nearly every path is new, which is the worst case for all three readers. */
function loggedActionOf(index: number, { places }: Profile): LoggedAction {
  const file = (verb: 'read' | 'write', target: string): LoggedAction => ({
    action: verb,
    target,
    act: { kind: 'path', verbs: [verb] },
  });
  const name = `api${(index * 7) % 293}.service${index % 13}.example`;
  const share = index % 100;
  if (index % 1000 === 999)
    return { ...file('read', `${places.ownHome}/.aws/credentials`), verdict: 'denied', rule: RARE_RULE };
  if (share % 10 === 0) {
    const target = `/usr/bin/${PROGRAMS[(index / 10) % PROGRAMS.length]}`;
    return { action: 'run', target, act: { kind: 'path', verbs: ['run'], traits: ['exec'] } };
  }
  if (share < 3) return { action: 'resolve', target: name, act: { kind: 'lookup', stems: [] } };
  if (share < 8) {
    const address = `203.0.113.${index % 250}`;
    const act: Act = { kind: 'connect', address, port: 443, names: [name], hostNames: [] };
    return { action: 'connect', target: `${name}:443`, detail: `at ${address}`, act };
  }
  if (share < 19) {
    const rule = 'agents may not write outside the workspace';
    return {
      ...file('write', `/srv/build/cache/${index % 97}/object-${index}.o`),
      verdict: 'would-deny',
      rule,
    };
  }
  if (share < 35) return file('write', `${places.workspace}/build/module${index % 211}/output-${index}.js`);
  return file('read', `${places.workspace}/node_modules/package${index % 503}/lib/source-${index}.js`);
}

export function* workload(events: number): Generator<{ event: JournalEvent; act: Act; lineage: Profile[] }> {
  let profile = profileOf(1);
  for (let index = 0; index < events; index++) {
    if (index % EVENTS_PER_NEIGHBOURHOOD === 0) profile = profileOf(1 + index / EVENTS_PER_NEIGHBOURHOOD);
    const { act, ...logged } = loggedActionOf(index, profile);
    const { id, tags, uid, lineage } = profile;
    const pid = 1000 + Math.floor(index / 10);
    const event: JournalEvent = {
      time: new Date(DAY_START + (index / events) * DAY_MS).toISOString(),
      verdict: 'allowed',
      rule: '',
      dryRun: true,
      count: 1,
      pid,
      parentPid: pid - (pid % 10 || 1000),
      exe: `/usr/bin/${PROGRAMS[pid % PROGRAMS.length]}`,
      neighbourhood: id,
      tags,
      uid,
      lineage,
      ...logged,
    };
    yield { event, act, lineage: [profile] };
  }
}
