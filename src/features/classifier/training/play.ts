/** Plays a recording through the tracker, and keeps each moment at which the product would give a verdict. */
import type { Behaviour } from '../behaviour.js';
import { FEATURES, featuresOf } from '../features.js';
import type { Recording } from '../recording.js';
import { Tracker } from '../tracker.js';

const LAUNCHER_PID = 1;

export interface Moment {
  features: number[];
  /** How many events had been played at this moment. */
  at: number;
  /** The program had acted on a reply from the network, or its requests had grown. */
  conversed: boolean;
  /** The program, or one that it started, had made a request. */
  connected: boolean;
}

export interface PlayedProgram {
  /** `program` is the one that the label is about. A `wrapper` stands between it and the `launcher`. */
  role: 'launcher' | 'wrapper' | 'program' | 'helper';
  moments: Moment[];
}

export interface PlayedRun {
  recording: Recording;
  programs: PlayedProgram[];
}

/** Returns the program that the label is about: the one launched, unless that only starts the agent or browser. */
function principalOf({ label, events }: Recording, judged: Behaviour[]): Behaviour | undefined {
  const own = judged.filter(({ pid }) => pid !== LAUNCHER_PID);
  const most = (measure: (each: Behaviour) => number) =>
    own.toSorted((one, other) => measure(other) - measure(one))[0];
  if (label === 'agent') return most(({ sent }) => sent);
  if (label === 'browser') return most(({ withChannels, threads }) => withChannels * threads);
  const launched = events.find(({ kind, parent }) => kind === 'fork' && parent === LAUNCHER_PID)?.pid;
  return own.findLast(({ pid }) => pid === launched);
}

function playSnapshots(recording: Recording): PlayedRun {
  const moments = (recording.snapshots ?? []).map((snapshot) => ({
    features: FEATURES.map(({ name, scale }) => scale(Math.max(0, snapshot[name] ?? 0))),
    at: 1,
    conversed: true,
    connected: true,
  }));
  return { recording, programs: [{ role: 'program', moments }] };
}

export function play(recording: Recording): PlayedRun {
  if (recording.snapshots) return playSnapshots(recording);
  const moments = new Map<Behaviour, Moment[]>();
  const parents = new Map<Behaviour, Behaviour | undefined>();
  let at = 0;
  const tracker = new Tracker((behaviour) => {
    if (!moments.has(behaviour)) parents.set(behaviour, behaviour.parent);
    const earlier = moments.get(behaviour) ?? [];
    const features = featuresOf(behaviour);
    moments.set(behaviour, earlier);
    if (features.some((value, index) => value !== earlier.at(-1)?.features[index]))
      earlier.push({
        features,
        at,
        conversed: behaviour.turnCount + behaviour.conversation.main.steps.length > 0,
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
  const roleOf = (behaviour: Behaviour): PlayedProgram['role'] => {
    if (behaviour.pid === LAUNCHER_PID) return 'launcher';
    if (behaviour === principal) return 'program';
    return above.has(behaviour.pid) ? 'wrapper' : 'helper';
  };
  return {
    recording,
    programs: [...moments].map(([behaviour, moments]) => ({ role: roleOf(behaviour), moments })),
  };
}

export function momentsOf({ programs }: PlayedRun, ...roles: PlayedProgram['role'][]): Moment[] {
  return programs.flatMap(({ role, moments }) => (roles.includes(role) ? moments : []));
}

/** Returns the moments that fit the label: an agent's after two tool calls, a browser's after connecting. */
export function tellingMoments(run: PlayedRun): Moment[] {
  const { label, toolResults } = run.recording;
  const moments = momentsOf(run, 'program');
  if (label === 'agent')
    return moments.filter(({ conversed, at }) => conversed && at > (toolResults?.[1] ?? 0));
  return label === 'browser' ? moments.filter(({ connected }) => connected) : moments;
}
