import type { Range } from '../text.js';

export interface Frame {
  before: number[];
  after: number[];
}

/** The fewest ranges of at most `size`, all of one length, that cover `count` tokens and overlap by `overlap`. */
export function windows(count: number, size: number, overlap: number): Range[] {
  if (count <= size) return count === 0 ? [] : [{ start: 0, end: count }];
  const number = Math.ceil((count - overlap) / (size - overlap));
  const length = Math.ceil((count - overlap) / number) + overlap;
  return Array.from({ length: number }, (_, i) => {
    const start = Math.floor((i * (count - length)) / (number - 1));
    return { start, end: start + length };
  });
}

export function framed(ids: number[], { start, end }: Range, { before, after }: Frame): number[] {
  return before.concat(ids.slice(start, end), after);
}
