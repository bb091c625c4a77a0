/** Turns a forest's vote into a confidence, by logistic regression on held-out programs. */
import { type Forest, logistic } from '../model.js';

/** Keeps the slope finite where the votes separate the programs cleanly. */
const RIDGE = 0.0005;
const STEPS = 50;

export interface Trial {
  vote: number;
  hasTag: boolean;
}

export function calibrate(trials: Trial[]): Pick<Forest, 'slope' | 'middle'> {
  let [slope, offset] = [0, 0];
  // Newton's method, on two unknowns.
  for (let step = 0; step < STEPS; step++) {
    let [bySlope, byOffset, slopeSlope, slopeOffset, offsetOffset] = [RIDGE * slope, 0, RIDGE, 0, RIDGE];
    for (const { vote, hasTag } of trials) {
      const confidence = logistic(slope * vote + offset);
      const [error, curve] = [confidence - Number(hasTag), confidence * (1 - confidence)];
      bySlope += error * vote;
      byOffset += error;
      slopeSlope += curve * vote * vote;
      slopeOffset += curve * vote;
      offsetOffset += curve;
    }
    const determinant = slopeSlope * offsetOffset - slopeOffset ** 2;
    slope -= (offsetOffset * bySlope - slopeOffset * byOffset) / determinant;
    offset -= (slopeSlope * byOffset - slopeOffset * bySlope) / determinant;
  }
  // If the votes are uninformative or inverted, return a curve that is near 0 for every vote.
  return slope > 0
    ? { slope: Number(slope.toFixed(3)), middle: Number((-offset / slope).toFixed(3)) }
    : { slope: 100, middle: 2 };
}
