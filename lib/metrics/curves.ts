import { checkThreshold, countBelow, type Labelled, type Thresholded, toClasses } from './classes.js';
import { pooledBins } from './measures.js';

export interface ReliabilityPoint {
  /** The bin's mean confidence, and the share of it that was right. */
  confidence: number;
  accuracy: number;
  count: number;
}

/** The filled bins behind the two calibration errors. For attacks alone, the confidence is p and the target 1. */
export function reliability(data: Thresholded): { pooled: ReliabilityPoint[]; attack: ReliabilityPoint[] } {
  const classes = toClasses(data);
  checkThreshold(data.threshold);
  const none = toClasses({ scores: [], labels: [] }).benign;
  const [pooled, attack] = [pooledBins(classes, data.threshold), pooledBins({ ...classes, benign: none }, 0)].map(
    (bins) =>
      bins
        .filter(({ count }) => count > 0)
        .map(({ count, confidence, correct }) => ({
          confidence: confidence / count,
          accuracy: correct / count,
          count,
        })),
  );
  return { pooled, attack };
}

/** Points [FPR, TPR] from (0, 0) to (1, 1), at no more than `most` thresholds from each class. Empty with one class. */
export function rocCurve(data: Labelled, most = 150): [fpr: number, tpr: number][] {
  const { benign, attack } = toClasses(data);
  if (benign.total === 0 || attack.total === 0) return [];
  // Squared spacing puts most points at the low error rates, where a guard works.
  const spaced = (total: number): number[] =>
    Array.from({ length: most }, (_, i) => Math.floor((i / (most - 1)) ** 2 * (total - 1)));
  const thresholds = new Set([
    Infinity,
    ...spaced(benign.total).map((rank) => benign.scores[benign.total - 1 - rank]),
    ...spaced(attack.total).map((rank) => attack.scores[rank]),
  ]);
  return [...thresholds]
    .sort((a, b) => b - a)
    .map((t) => [1 - countBelow(benign.scores, t) / benign.total, 1 - countBelow(attack.scores, t) / attack.total]);
}
