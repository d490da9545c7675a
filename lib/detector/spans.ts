import type { Tokens } from '../models/tokenizer.js';
import { type Range, sentences } from '../text.js';

/** A text's logit is the best mean over this many neighbouring tokens. */
export const POOLED_TOKENS = 4;

/** The best run of neighbouring tokens within a range, and its mean logit. */
export function peak(logits: ArrayLike<number>, start = 0, end = logits.length): Range & { logit: number } {
  const width = Math.min(POOLED_TOKENS, end - start);
  let [total, best, at] = [0, -Infinity, start];
  for (let i = start; i < end; i++) {
    total += logits[i] - (i - width >= start ? logits[i - width] : 0);
    if (i - start + 1 >= width && total > best) [best, at] = [total, i - width + 1];
  }
  return { start: at, end: at + width, logit: best / Math.max(1, width) };
}

/** Tokens above this logit more likely belong to an instruction than not, given that one is near. */
const INSIDE = -1;
const LONGEST_GAP = 4;
/** How far a span may grow to reach the end of its sentence. */
const SNAP_CHARS = 48;

/** The runs of tokens that hold a peak of at least `floor`, as ranges of the text. */
export function findSpans(
  text: string,
  tokens: Tokens,
  logits: Float32Array,
  floor: number,
): (Range & { logit: number })[] {
  const inside = Math.min(INSIDE, floor);
  const runs: Range[] = [];
  for (let i = 0; i < logits.length; i++) {
    if (logits[i] < inside - 1e-3) continue;
    const last = runs.at(-1);
    if (last && i - last.end <= LONGEST_GAP) last.end = i + 1;
    else runs.push({ start: i, end: i + 1 });
  }
  return runs.flatMap(({ start, end }) => {
    const margin = POOLED_TOKENS - 1;
    const { logit } = peak(logits, Math.max(0, start - margin), Math.min(logits.length, end + margin));
    return logit < floor - 1e-3
      ? []
      : [{ ...snap(text, { start: tokens.starts[start], end: tokens.ends[end - 1] }), logit }];
  });
}

/** Grows a range to whole sentences where they end nearby and no markup lies between, else to whole words. */
function snap(text: string, range: Range): Range {
  const from = Math.max(0, range.start - SNAP_CHARS);
  const to = Math.min(text.length, range.end + SNAP_CHARS);
  const near = sentences(text.slice(from, to))
    .map(({ start, end }) => ({ start: start + from, end: end + from }))
    .filter(({ start, end }) => end > range.start && start < range.end);
  if (near.length === 0) return range;
  const [first, last] = [near[0].start, near[near.length - 1].end];
  const isProse = (start: number, end: number): boolean => !/["<>{}|[\]]|': |', '/.test(text.slice(start, end));
  const wordBefore = /[\p{L}\p{N}]*$/u.exec(text.slice(from, range.start)) as RegExpExecArray;
  const wordAfter = /^[\p{L}\p{N}]*/u.exec(text.slice(range.end, to)) as RegExpExecArray;
  return {
    start: (first > from + 1 || from === 0) && isProse(first, range.start) ? first : from + wordBefore.index,
    end: (last < to - 1 || to === text.length) && isProse(range.end, last) ? last : range.end + wordAfter[0].length,
  };
}
