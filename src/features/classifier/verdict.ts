import type { Behaviour } from './behaviour.js';
import { FEATURES, featuresOf } from './features.js';
import { confidences, type LearnedTag, likeliestTag, type Model, strongestFeatures } from './model.js';

const EVIDENCE_SHOWN = 4;

export interface Verdict {
  tag: LearnedTag;
  confidence: number;
  evidence: string[];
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
  const evidence = strongestFeatures(model.forests[tag], features)
    .slice(0, EVIDENCE_SHOWN)
    .flatMap((index) => FEATURES[index]?.words(FEATURES[index].measure(behaviour)) ?? []);
  return { tag, confidence, evidence };
}
