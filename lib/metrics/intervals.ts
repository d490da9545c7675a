import { invalid } from '../errors.js';
import { Random } from '../random.js';
import { checkCount } from '../validate.js';
import type { Side } from './classes.js';
import { type EvaluateOptions, type Metrics, mapMetrics, measure, prepare } from './measures.js';

export type Interval = [low: number, high: number];
export type Intervals = Record<keyof Metrics, Interval | null>;
export type Groups = ArrayLike<string | number | null | undefined>;

export interface Resampling {
  /** Rows with one group are drawn together. A row without one is drawn alone. */
  groups?: Groups;
  /** Default 1,000. */
  resamples?: number;
  /** Default 0. */
  seed?: number;
}

const Z_95 = 1.959963984540054;

/**
 * The 95% Wilson interval of a proportion.
 * @example wilson(88, 100) // [0.802, 0.930]
 */
export function wilson(successes: number, trials: number): Interval {
  checkCount('trials', trials);
  if (!Number.isInteger(successes) || successes < 0 || successes > trials) {
    throw invalid('successes', `an integer from 0 to ${trials}`, successes);
  }
  const centre = successes + Z_95 ** 2 / 2;
  const spread = Z_95 * Math.sqrt((successes * (trials - successes)) / trials + Z_95 ** 2 / 4);
  const scale = trials + Z_95 ** 2;
  return [successes === 0 ? 0 : (centre - spread) / scale, successes === trials ? 1 : (centre + spread) / scale];
}

/** Of ascending values, interpolated as NumPy does. */
export function quantile(sorted: ArrayLike<number>, level: number): number {
  const position = level * (sorted.length - 1);
  const low = Math.floor(position);
  return sorted[low] + (position - low) * (sorted[Math.ceil(position)] - sorted[low]);
}

/** Null when most resamples could not estimate the value. */
function percentiles(values: (number | null)[]): Interval | null {
  const sorted = Float64Array.from(values.filter((value) => value !== null)).sort();
  return sorted.length * 2 <= values.length ? null : [quantile(sorted, 0.025), quantile(sorted, 0.975)];
}

/** Numbers the units that are drawn, and calls `estimate` with how often each was drawn in each resample. */
function resampler(rows: number, { groups, resamples = 1000, seed = 0 }: Resampling) {
  checkCount('resamples', resamples);
  if (!Number.isSafeInteger(seed)) throw invalid('seed', 'an integer', seed);
  if (groups !== undefined && groups?.length !== rows) throw invalid('groups', `an array of ${rows}`, groups);
  const numbers = new Map<unknown, number>();
  let count = 0;
  const units = Int32Array.from({ length: rows }, (_, row) => {
    const group = groups?.[row] ?? undefined;
    if (group === undefined) return count++;
    if (!numbers.has(group)) numbers.set(group, count++);
    return numbers.get(group) as number;
  });
  const each = <T>(estimate: (draws: Uint32Array) => T): T[] => {
    const [random, draws] = [new Random(seed), new Uint32Array(count)];
    return Array.from({ length: resamples }, () => {
      draws.fill(0);
      for (let i = 0; i < count; i++) draws[random.below(count)]++;
      return estimate(draws);
    });
  };
  return { units, each };
}

/** 95% percentile-bootstrap intervals for every metric. The rows are sorted once; a resample only reweights them. */
export function bootstrap(options: EvaluateOptions & Resampling): Intervals {
  const [classes, threshold, tau] = prepare(options);
  const point = measure(classes, threshold, tau);
  const { scores, labels } = options;
  const { units, each } = resampler(scores.length, options);
  const order = Int32Array.from(units.keys()).sort((a, b) => scores[a] - scores[b]);
  const [benign, attack] = [0, 1].map((label) => order.filter((row) => labels[row] === label).map((row) => units[row]));
  const reweigh = (side: Side, unitOf: Int32Array, draws: Uint32Array): void => {
    let total = 0;
    for (let i = 0; i < unitOf.length; i++) {
      side.weights[i] = draws[unitOf[i]];
      total += side.weights[i];
    }
    side.total = total;
  };
  const results = each((draws) => {
    reweigh(classes.benign, benign, draws);
    reweigh(classes.attack, attack, draws);
    return measure(classes, threshold, tau);
  });
  return mapMetrics(point, (name) =>
    point[name] === null ? null : percentiles(results.map((result) => result[name])),
  );
}

/** The same interval for a mean. */
export function bootstrapMean(values: ArrayLike<number>, options: Resampling = {}): Interval | null {
  const { units, each } = resampler(values.length, options);
  return percentiles(
    each((draws) => {
      let [total, count] = [0, 0];
      for (let row = 0; row < units.length; row++) {
        total += draws[units[row]] * values[row];
        count += draws[units[row]];
      }
      return count === 0 ? null : total / count;
    }),
  );
}
