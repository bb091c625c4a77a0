/** What the model makes of a program, with the evidence in words. */
import type { Behaviour } from './behaviour.js';
import { FEATURES, featuresOf } from './features.js';
import { confidences, effectsOn, LEARNED_TAGS, type LearnedTag, likeliestTag, type Model } from './model.js';
import type { Snapshot } from './recording.js';

const EVIDENCE_SHOWN = 4;

export interface Verdict {
  tag: LearnedTag;
  confidence: number;
  evidence: string[];
}

export interface Explanation {
  /** The process that runs the program. A fork that has run no other counts as its parent. */
  pid: number;
  tags: (Verdict & { against: string[]; threshold: number })[];
  features: Snapshot;
  /** The features each time that it reached a threshold. */
  whenTagged: Snapshot[];
}

/** Words the features that most raised the vote, or with a `sign` of -1 those that most lowered it. */
function strongest(effects: number[], sign: 1 | -1, behaviour: Behaviour): string[] {
  return FEATURES.map((feature, index) => ({ feature, effect: sign * (effects[index] as number) }))
    .filter(({ effect }) => effect > 0)
    .sort((one, other) => other.effect - one.effect)
    .slice(0, EVIDENCE_SHOWN)
    .map(({ feature }) => feature.words(feature.measure(behaviour)));
}

/** Returns the likeliest tag with its evidence, or undefined if `isWanted` rejects it. */
export function judge(
  model: Model,
  behaviour: Behaviour,
  isWanted: (tag: LearnedTag, confidence: number) => boolean,
): Verdict | undefined {
  const features = featuresOf(behaviour);
  const { tag, confidence } = likeliestTag(confidences(model, features));
  if (!isWanted(tag, confidence)) return undefined;
  return { tag, confidence, evidence: strongest(effectsOn(model.forests[tag], features), 1, behaviour) };
}

/** Returns every tag, the likeliest first, with what speaks for it and against it. */
export function explain(model: Model, behaviour: Behaviour): (Verdict & { against: string[] })[] {
  const features = featuresOf(behaviour);
  const all = confidences(model, features);
  return LEARNED_TAGS.map((tag) => {
    const effects = effectsOn(model.forests[tag], features);
    const [evidence, against] = [strongest(effects, 1, behaviour), strongest(effects, -1, behaviour)];
    return { tag, confidence: all[tag], evidence, against };
  }).sort((one, other) => other.confidence - one.confidence);
}
