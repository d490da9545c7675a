import { percent, withInterval } from '../format.js';
import { type Interval, wilson } from '../metrics/intervals.js';

/** A proportion with its 95% Wilson interval. */
export interface Rate {
  rate: number | null;
  count: number;
  of: number;
  interval: Interval | null;
}

export function rateOf<T>(items: readonly T[], test: (item: T) => boolean): Rate {
  const [count, of] = [items.filter(test).length, items.length];
  return of === 0
    ? { rate: null, count, of, interval: null }
    : { rate: count / of, count, of, interval: wilson(count, of) };
}

export function rateText({ rate, interval }: Rate): string {
  return withInterval(rate, interval, percent);
}
