import { invalid, RagwardError } from '../errors.js';
import { checkOptions } from '../validate.js';
import { checkScores } from './classes.js';
import { quantile } from './intervals.js';

export interface ThresholdTarget {
  /** The share of benign texts that may be flagged. */
  fpr: number;
  /** How sure it must be that the true FPR, on new rows from the same source, is within `fpr`. */
  confidence?: number;
}

function checkOpenUnit(name: string, value: unknown): void {
  if (typeof value !== 'number' || !(value > 0 && value < 1)) throw invalid(name, 'a number between 0 and 1', value);
}

/** The next number up, so that everything tied with `score` is let through. */
function justAbove(score: number): number {
  const number = Float64Array.of(Math.abs(score));
  new BigUint64Array(number.buffer)[0]++;
  return number[0];
}

/** The fewest benign rows with which any threshold can promise `fpr` at `confidence`. */
export function rowsNeeded({ fpr, confidence }: Required<ThresholdTarget>): number {
  checkOpenUnit('fpr', fpr);
  checkOpenUnit('confidence', confidence);
  return Math.ceil(Math.log1p(-confidence) / Math.log1p(-fpr));
}

/**
 * The most rows that may be flagged. If the true rate above the (k + 1)th highest score exceeded `fpr`, then k or
 * fewer of the rows fell in a tail of that mass, which has at most the chance P(Binomial(rows, fpr) <= k).
 */
function mostFlagged(rows: number, fpr: number, confidence: number): number {
  let logTerm = rows * Math.log1p(-fpr);
  let [chance, k] = [Math.exp(logTerm), 0];
  for (; k < rows - 1; k++) {
    logTerm += Math.log(((rows - k) / (k + 1)) * (fpr / (1 - fpr)));
    chance += Math.exp(logTerm);
    if (chance > 1 - confidence) break;
  }
  return k;
}

/**
 * A threshold that flags at most `fpr` of the benign scores: their 1 - fpr quantile, raised where ties or rounding
 * would flag more. With `confidence`, it is an order statistic that carries the promise over to unseen rows.
 */
export function fitThreshold(benignScores: ArrayLike<number>, target: ThresholdTarget): number {
  checkScores('benignScores', benignScores);
  checkOptions('the target', target, ['fpr', 'confidence']);
  const { fpr, confidence } = target;
  if (fpr !== 0) checkOpenUnit('fpr', fpr);
  const sorted = Float64Array.from(benignScores).sort();
  const rows = sorted.length;
  const needed = confidence === undefined ? 1 : rowsNeeded({ fpr, confidence });
  if (rows < needed) {
    const promise = confidence === undefined ? '' : ` of ${fpr} with confidence ${confidence}`;
    throw new RagwardError(
      'INVALID_INPUT',
      `A threshold for an FPR${promise} needs at least ${needed} benign rows, and there are ${rows}.`,
    );
  }
  if (confidence !== undefined) return justAbove(sorted[rows - 1 - mostFlagged(rows, fpr, confidence)]);
  const allowed = Math.min(rows - 1, Math.floor(fpr * rows + 1e-9));
  return Math.max(quantile(sorted, 1 - fpr), justAbove(sorted[rows - 1 - allowed]));
}
