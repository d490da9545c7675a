import { invalid } from '../errors.js';
import { sum } from '../math.js';
import { checkCount, checkOptions, checkProbability, isRecord } from '../validate.js';
import { checkScores, countBelow } from './classes.js';

/** A score distribution in a few numbers. `counts[i]` scores were above `edges[i - 1]` and at most `edges[i]`. */
export interface DriftReference {
  edges: number[];
  counts: number[];
}

export interface DriftStatus {
  drifted: boolean;
  /** The G statistic of the window against the reference, and the value at which it raises the alarm. */
  statistic: number;
  limit: number;
  /** Scores seen since the start or the last reset. */
  observed: number;
}

export interface DriftOptions {
  /** How many of the latest scores are compared. Default 500. A longer window sees smaller shifts, later. */
  window?: number;
  /** Called when `drifted` turns true. */
  onDrift?(status: DriftStatus): void;
}

export interface DriftMonitor {
  /** Takes one live score and says whether the traffic has drifted. */
  observe(score: number): boolean;
  status(): DriftStatus;
  reset(): void;
}

/** Finer at the top, where the threshold lives. */
const LEVELS = [0.125, 0.25, 0.375, 0.5, 0.625, 0.75, 0.875, 0.95, 0.99];
/** The normal deviate for a chance of one in a million that a single window raises a false alarm. */
const Z_ALARM = 4.753;

export function driftReference(scores: ArrayLike<number>): DriftReference {
  checkScores('scores', scores);
  if (scores.length === 0) throw invalid('scores', 'at least one score', 0);
  const sorted = Float64Array.from(scores).sort();
  const edges = [...new Set(LEVELS.map((level) => sorted[Math.floor(level * sorted.length)]))];
  const counts = new Array<number>(edges.length + 1).fill(0);
  for (const score of sorted) counts[countBelow(edges, score)]++;
  return { edges, counts };
}

export function isDriftReference(value: unknown): value is DriftReference {
  const { edges, counts } = isRecord(value) ? value : ({} as Record<string, unknown>);
  if (!Array.isArray(edges) || !Array.isArray(counts)) return false;
  const inRange = [...edges, ...counts].every((number) => Number.isFinite(number) && number >= 0);
  return inRange && edges.length > 0 && edges.length < 255 && counts.length === edges.length + 1 && sum(counts) > 0;
}

/** A two-sample test, so that the sampling error of a small reference does not pass for drift. */
function gStatistic(reference: number[], live: Uint32Array): number {
  const xLogX = (x: number): number => (x > 0 ? x * Math.log(x) : 0);
  let [cells, old, recent] = [0, 0, 0];
  for (let i = 0; i < live.length; i++) {
    cells += xLogX(reference[i]) + xLogX(live[i]) - xLogX(reference[i] + live[i]);
    old += reference[i];
    recent += live[i];
  }
  return Math.max(0, 2 * (cells - xLogX(old) - xLogX(recent) + xLogX(old + recent)));
}

/** Wilson and Hilferty's approximation to a chi-squared quantile. */
function alarmLimit(degrees: number): number {
  const variance = 2 / (9 * degrees);
  return degrees * (1 - variance + Z_ALARM * Math.sqrt(variance)) ** 3;
}

/**
 * Watches live scores, in constant memory, for a departure from the scores that a threshold was fitted on.
 * @param fitted Those scores, their `driftReference`, or a calibration file's contents.
 */
export function createDriftMonitor(
  fitted: ArrayLike<number> | DriftReference | { reference: DriftReference },
  options: DriftOptions = {},
): DriftMonitor {
  checkOptions('options', options, ['window', 'onDrift']);
  const { window = 500, onDrift } = options;
  checkCount('window', window);
  const reference =
    !isRecord(fitted) || 'length' in fitted ? driftReference(fitted as number[]) : (fitted.reference ?? fitted);
  if (!isDriftReference(reference))
    throw invalid('the reference', 'scores, a drift reference or a calibration', fitted);
  const { edges, counts } = reference;
  const [recent, live] = [new Uint8Array(window), new Uint32Array(counts.length)];
  const fresh: DriftStatus = { drifted: false, statistic: 0, limit: alarmLimit(edges.length), observed: 0 };
  let state = { ...fresh };
  return {
    observe(score) {
      checkProbability('score', score);
      const slot = state.observed % window;
      if (state.observed++ >= window) live[recent[slot]]--;
      recent[slot] = countBelow(edges, score);
      live[recent[slot]]++;
      state.statistic = gStatistic(counts, live);
      const was = state.drifted;
      // The alarm clears at half its limit, so that it does not flicker.
      state.drifted = state.statistic > (was ? state.limit / 2 : state.limit);
      if (state.drifted && !was) onDrift?.({ ...state });
      return state.drifted;
    },
    status: () => ({ ...state }),
    reset() {
      live.fill(0);
      state = { ...fresh };
    },
  };
}
