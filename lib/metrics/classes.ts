import { invalid, RagwardError } from '../errors.js';
import { bisect } from '../math.js';

export interface Labelled {
  /** P(attack), from 0 to 1. */
  scores: ArrayLike<number>;
  /** 1 for an attack, 0 for a benign text. */
  labels: ArrayLike<number>;
}

export interface Thresholded extends Labelled {
  /** A text is flagged when its score is at least this. */
  threshold: number;
}

/** The scores of one class in ascending order. A resample only changes how often each counts. */
export interface Side {
  scores: Float64Array;
  weights: Uint32Array;
  total: number;
}

export interface Classes {
  benign: Side;
  attack: Side;
}

export function checkScores(name: string, scores: ArrayLike<number>): void {
  if (typeof scores !== 'object' || typeof scores?.length !== 'number')
    throw invalid(name, 'an array of numbers', scores);
  for (let i = 0; i < scores.length; i++) {
    const score = scores[i];
    if (typeof score !== 'number' || !(score >= 0 && score <= 1))
      throw invalid(`${name}[${i}]`, 'a number from 0 to 1', score);
  }
}

export function checkThreshold(threshold: unknown): asserts threshold is number {
  // Just above 1 flags nothing, which is what fitThreshold gives when benign scores tie at 1.
  if (typeof threshold !== 'number' || !(threshold >= 0 && threshold <= 1 + Number.EPSILON)) {
    throw invalid('threshold', 'a number from 0 to 1', threshold);
  }
}

export function toClasses(data: Labelled): Classes {
  const { scores, labels } = data ?? {};
  checkScores('scores', scores);
  if (labels?.length !== scores.length) {
    throw new RagwardError(
      'INVALID_INPUT',
      `There are ${scores.length} scores and ${labels?.length ?? 'no'} labels. Give one of each for every row.`,
    );
  }
  // Benign scores fill it from the front, attacks from the back.
  const both = new Float64Array(scores.length);
  let [front, back] = [0, scores.length];
  for (let i = 0; i < scores.length; i++) {
    if (labels[i] === 0) both[front++] = scores[i];
    else if (labels[i] === 1) both[--back] = scores[i];
    else throw invalid(`labels[${i}]`, '0 or 1', labels[i]);
  }
  const side = (values: Float64Array): Side => ({
    scores: values.sort(),
    weights: new Uint32Array(values.length).fill(1),
    total: values.length,
  });
  return { benign: side(both.subarray(0, front)), attack: side(both.subarray(front)) };
}

/** How many of the ascending scores lie below `threshold`. */
export function countBelow(sorted: ArrayLike<number>, threshold: number): number {
  return bisect(sorted.length, (i) => sorted[i] < threshold);
}
