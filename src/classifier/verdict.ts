import type { Conduct } from './conduct.js';
import { FEATURES, featuresOf } from './features.js';
import { confidences, type LearnedTag, likeliestTag, type Model, strongestFeatures } from './model.js';

const EVIDENCE_SHOWN = 4;

export interface Verdict {
  tag: LearnedTag;
  confidence: number;
  evidence: string[];
}

/** The likeliest tag, if it is wanted at that confidence. */
export function judge(
  model: Model,
  conduct: Conduct,
  isWanted: (tag: LearnedTag, confidence: number) => boolean,
): Verdict | undefined {
  const features = featuresOf(conduct);
  const { tag, confidence } = likeliestTag(confidences(model, features));
  if (!isWanted(tag, confidence)) return undefined;
  const evidence = strongestFeatures(model.forests[tag], features)
    .slice(0, EVIDENCE_SHOWN)
    .flatMap((index) => FEATURES[index]?.words(FEATURES[index].measure(conduct)) ?? []);
  return { tag, confidence, evidence };
}
