/** Plays a recording through the tracker, and keeps each moment at which the product would give a verdict. */
import type { Conduct } from '../conduct.js';
import { featuresOf } from '../features.js';
import type { Recording } from '../recording.js';
import { Tracker } from '../tracker.js';

const LAUNCHER_PID = 1;

export interface Moment {
  features: number[];
  /** How many events had come. */
  at: number;
  /** It had started a program after a reply. */
  afterTurn: boolean;
  /** It or a program that it started had made a connection. */
  connected: boolean;
}

export interface Example {
  /** `program` is the one that the label is about. A `wrapper` stands between it and the `launcher`. */
  role: 'launcher' | 'wrapper' | 'program' | 'helper';
  moments: Moment[];
}

export interface PlayedRun {
  recording: Recording;
  examples: Example[];
}

/** An agent is the process that talks to the model. Any other program is the process that was launched. */
function principalOf({ label, sightings }: Recording, judged: Conduct[]): Conduct | undefined {
  if (label === 'agent') return judged.toSorted((one, other) => other.traffic.sent - one.traffic.sent)[0];
  const launched = sightings.find(({ kind, parent }) => kind === 'fork' && parent === LAUNCHER_PID)?.pid;
  return judged.findLast(({ pid }) => pid === launched);
}

export function play(recording: Recording): PlayedRun {
  const moments = new Map<Conduct, Moment[]>();
  const parents = new Map<Conduct, Conduct | undefined>();
  let at = 0;
  const tracker = new Tracker((conduct) => {
    if (!moments.has(conduct)) parents.set(conduct, conduct.parent);
    const earlier = moments.get(conduct) ?? [];
    const features = featuresOf(conduct);
    moments.set(conduct, earlier);
    if (String(earlier.at(-1)?.features) !== String(features))
      earlier.push({
        features,
        at,
        afterTurn: conduct.turnCount > 0,
        connected: conduct.connections + conduct.helperConnections > 0,
      });
  });
  for (const sighting of recording.sightings) {
    at++;
    tracker.add(sighting);
  }

  const principal = principalOf(recording, [...moments.keys()]);
  const above = new Set<number>();
  for (let each = principal; each; each = parents.get(each)) above.add(each.pid);
  const roleOf = (conduct: Conduct): Example['role'] => {
    if (conduct.pid === LAUNCHER_PID) return 'launcher';
    if (conduct === principal) return 'program';
    return above.has(conduct.pid) ? 'wrapper' : 'helper';
  };
  return {
    recording,
    examples: [...moments].map(([conduct, moments]) => ({ role: roleOf(conduct), moments })),
  };
}

/** The launched program's moments, from when it is what its label says: an agent after a tool call, a browser after connecting. */
export function tellingMoments({ recording: { label, toolResults }, examples }: PlayedRun): Moment[] {
  const moments = examples.flatMap((example) => (example.role === 'program' ? example.moments : []));
  if (label === 'agent')
    return moments.filter(({ afterTurn, at }) => afterTurn && at > (toolResults?.[0] ?? 0));
  return label === 'browser' ? moments.filter(({ connected }) => connected) : moments;
}
