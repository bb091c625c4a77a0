import type { Conduct } from './conduct.js';
import { FEATURES, featuresOf } from './features.js';
import { confidences, LEARNED_TAGS, type LearnedTag, type Model, strongestFeatures } from './model.js';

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
  const all = confidences(model, features);
  const tag = LEARNED_TAGS.reduce((best, each) => (all[each] > all[best] ? each : best));
  if (!isWanted(tag, all[tag])) return undefined;
  const evidence = strongestFeatures(model.forests[tag], features)
    .slice(0, EVIDENCE_SHOWN)
    .flatMap((index) => FEATURES[index]?.words(FEATURES[index].measure(conduct)) ?? []);
  return { tag, confidence: all[tag], evidence };
}
