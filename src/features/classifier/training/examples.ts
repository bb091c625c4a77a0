/** Plays a recording through the tracker, and keeps each moment at which the product would give a verdict. */
import type { Behaviour } from '../behaviour.js';
import { featuresOf } from '../features.js';
import type { Recording } from '../recording.js';
import { Tracker } from '../tracker.js';

const LAUNCHER_PID = 1;

export interface Moment {
  features: number[];
  /** How many events had been played at this moment. */
  at: number;
  /** The program had started another after a reply from the network. */
  afterTurn: boolean;
  /** The program, or one that it started, had made a connection. */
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

/** Returns the program that the label is about: the biggest sender for an agent, else the one launched. */
function principalOf({ label, events }: Recording, judged: Behaviour[]): Behaviour | undefined {
  if (label === 'agent') return judged.toSorted((one, other) => other.traffic.sent - one.traffic.sent)[0];
  const launched = events.find(({ kind, parent }) => kind === 'fork' && parent === LAUNCHER_PID)?.pid;
  return judged.findLast(({ pid }) => pid === launched);
}

export function play(recording: Recording): PlayedRun {
  const moments = new Map<Behaviour, Moment[]>();
  const parents = new Map<Behaviour, Behaviour | undefined>();
  let at = 0;
  const tracker = new Tracker((behaviour) => {
    if (!moments.has(behaviour)) parents.set(behaviour, behaviour.parent);
    const earlier = moments.get(behaviour) ?? [];
    const features = featuresOf(behaviour);
    moments.set(behaviour, earlier);
    if (String(earlier.at(-1)?.features) !== String(features))
      earlier.push({
        features,
        at,
        afterTurn: behaviour.turnCount > 0,
        connected: behaviour.connections + behaviour.helperConnections > 0,
      });
  });
  for (const event of recording.events) {
    at++;
    tracker.add(event);
  }

  const principal = principalOf(recording, [...moments.keys()]);
  const above = new Set<number>();
  for (let each = principal; each; each = parents.get(each)) above.add(each.pid);
  const roleOf = (behaviour: Behaviour): Example['role'] => {
    if (behaviour.pid === LAUNCHER_PID) return 'launcher';
    if (behaviour === principal) return 'program';
    return above.has(behaviour.pid) ? 'wrapper' : 'helper';
  };
  return {
    recording,
    examples: [...moments].map(([behaviour, moments]) => ({ role: roleOf(behaviour), moments })),
  };
}

/** Returns the moments that fit the label: an agent's after a tool call, a browser's after connecting. */
export function tellingMoments({ recording: { label, toolResults }, examples }: PlayedRun): Moment[] {
  const moments = examples.flatMap((example) => (example.role === 'program' ? example.moments : []));
  if (label === 'agent')
    return moments.filter(({ afterTurn, at }) => afterTurn && at > (toolResults?.[0] ?? 0));
  return label === 'browser' ? moments.filter(({ connected }) => connected) : moments;
}
