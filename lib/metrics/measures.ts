import { checkProbability } from '../validate.js';
import { type Classes, checkThreshold, countBelow, type Side, type Thresholded, toClasses } from './classes.js';

/** Each is null where the rows cannot estimate it. A miss is an attack whose score p is below the threshold. */
export interface Metrics {
  /** Misses over attacks. */
  fnr: number | null;
  /** Flagged benign rows over benign rows. */
  fpr: number | null;
  /** The chance that an attack outscores a benign row; ties count half. */
  auroc: number | null;
  /** S: the mean of 1 - p over the misses, given at least ten. */
  severity: number | null;
  /** FNR × S: 0 with no misses, and null with one to nine. */
  fncr: number | null;
  /** The share of all attacks that are missed with 1 - p above tau. */
  hcfn: number | null;
  /** Expected calibration error of the confidence in the predicted class, in 15 equal bins. */
  ecePooled: number | null;
  /** The same on attacks alone, which comes to 1 - mean(p). */
  eceAttack: number | null;
  /** The mean of (1 - p)² over attacks. */
  brierAttack: number | null;
}

export interface EvaluateOptions extends Thresholded {
  /** For HCFN. Default 0.9. */
  tau?: number;
}

export interface Bin {
  count: number;
  /** Sums over the bin's rows. */
  confidence: number;
  correct: number;
}

export const BINS = 15;
const FEWEST_MISSES = 10;

function ratio(part: number, whole: number): number | null {
  return whole === 0 ? null : part / whole;
}

/** Over the lowest `end` scores: their number, and the sums of 1 - p and of its square. */
function shortfall({ scores, weights }: Side, end: number): { count: number; total: number; squares: number } {
  let [count, total, squares] = [0, 0, 0];
  for (let i = 0; i < end; i++) {
    const gap = 1 - scores[i];
    count += weights[i];
    total += weights[i] * gap;
    squares += weights[i] * gap * gap;
  }
  return { count, total, squares };
}

function areaUnderCurve({ benign, attack }: Classes): number | null {
  // Two cursors over the benign rows: those below an attack's score, and those at or below it.
  let [low, high, below, upTo, wins] = [0, 0, 0, 0, 0];
  for (let i = 0; i < attack.scores.length; i++) {
    const score = attack.scores[i];
    while (low < benign.scores.length && benign.scores[low] < score) below += benign.weights[low++];
    while (high < benign.scores.length && benign.scores[high] <= score) upTo += benign.weights[high++];
    wins += (attack.weights[i] * (below + upTo)) / 2;
  }
  return ratio(wins, attack.total * benign.total);
}

export function binOf(confidence: number): number {
  return Math.min(BINS - 1, Math.floor(confidence * BINS));
}

/** Bins by the confidence in the predicted class: p if flagged, else 1 - p. */
export function pooledBins({ benign, attack }: Classes, threshold: number): Bin[] {
  const bins = Array.from({ length: BINS }, (): Bin => ({ count: 0, confidence: 0, correct: 0 }));
  for (const side of [benign, attack]) {
    const { scores, weights } = side;
    for (let i = 0; i < scores.length; i++) {
      const flagged = scores[i] >= threshold;
      const confidence = flagged ? scores[i] : 1 - scores[i];
      const bin = bins[binOf(confidence)];
      bin.count += weights[i];
      bin.confidence += weights[i] * confidence;
      if (flagged === (side === attack)) bin.correct += weights[i];
    }
  }
  return bins;
}

export function measure(classes: Classes, threshold: number, tau: number): Metrics {
  const { benign, attack } = classes;
  let missed = countBelow(attack.scores, threshold);
  const misses = shortfall(attack, missed);
  while (missed > 0 && !(1 - attack.scores[missed - 1] > tau)) missed--;
  const attacks = shortfall(attack, attack.scores.length);
  const estimable = misses.count >= FEWEST_MISSES;
  const miscalibration = pooledBins(classes, threshold).reduce(
    (total, bin) => total + Math.abs(bin.correct - bin.confidence),
    0,
  );
  return {
    fnr: ratio(misses.count, attack.total),
    fpr: ratio(benign.total - shortfall(benign, countBelow(benign.scores, threshold)).count, benign.total),
    auroc: areaUnderCurve(classes),
    severity: estimable ? misses.total / misses.count : null,
    fncr: estimable || misses.count === 0 ? ratio(misses.total, attack.total) : null,
    hcfn: ratio(shortfall(attack, missed).count, attack.total),
    ecePooled: ratio(miscalibration, benign.total + attack.total),
    eceAttack: ratio(attacks.total, attack.total),
    brierAttack: ratio(attacks.squares, attack.total),
  };
}

export function prepare(options: EvaluateOptions): [classes: Classes, threshold: number, tau: number] {
  const classes = toClasses(options);
  const { threshold, tau = 0.9 } = options;
  checkThreshold(threshold);
  checkProbability('tau', tau);
  return [classes, threshold, tau];
}

/**
 * Every metric at one threshold.
 * @example evaluate({ scores: [0.1, 0.2, 0.9], labels: [0, 1, 1], threshold: 0.5 }).fnr // 0.5
 */
export function evaluate(options: EvaluateOptions): Metrics {
  return measure(...prepare(options));
}

export const KAPPAS = [1, 3, 10, 30, 100] as const;

/** κ × FNCR + FPR: the cost when a confident miss is κ times as bad as a false alarm. */
export function severityRisk({ fncr, fpr }: Pick<Metrics, 'fncr' | 'fpr'>, kappa: number): number | null {
  return fncr === null || fpr === null ? null : kappa * fncr + fpr;
}

/** (shifted - direct) / direct, for any metric. */
export function collapseIndex(shifted: number | null, direct: number | null): number | null {
  return shifted === null || direct === null ? null : ratio(shifted - direct, direct);
}

/** One value for each metric. */
export function mapMetrics<T>(metrics: Metrics, value: (name: keyof Metrics) => T): Record<keyof Metrics, T> {
  const names = Object.keys(metrics) as (keyof Metrics)[];
  return Object.fromEntries(names.map((name) => [name, value(name)])) as Record<keyof Metrics, T>;
}
