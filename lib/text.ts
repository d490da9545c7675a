/** A range of UTF-16 units. */
export interface Range {
  start: number;
  end: number;
}

/** Cuts a text into ranges of at most `size`, at the strongest break in the last half of each. */
export function* blocks(text: string, size: number): Generator<Range> {
  for (let start = 0; start < text.length; ) {
    const end = start + size >= text.length ? text.length : breakBefore(text, start + (size >> 1), start + size);
    yield { start, end };
    start = end;
  }
}

const BREAKS = [/\n/g, /[.!?](?=\s)|[。！？]/g, /\s/g, /[^\p{L}\p{N}\p{M}+/=]/gu];

function breakBefore(text: string, earliest: number, latest: number): number {
  const whole = (index: number): number => (/[\udc00-\udfff]/.test(text[index]) ? index - 1 : index);
  const from = whole(earliest);
  const tail = text.slice(from, whole(latest));
  for (const pattern of BREAKS) {
    const last = [...tail.matchAll(pattern)].at(-1);
    if (last) return from + last.index + last[0].length;
  }
  return whole(latest);
}

/** The sentences and lines of a text, without the space between them. */
export function sentences(text: string): Range[] {
  const ranges: Range[] = [];
  const add = (start: number, end: number): void => {
    const piece = text.slice(start, end);
    const lead = piece.search(/\S/);
    if (lead >= 0) ranges.push({ start: start + lead, end: start + piece.trimEnd().length });
  };
  let start = 0;
  for (const match of text.matchAll(/[.!?]["')\]”’]?(?=\s)|[。！？\n]/g)) {
    add(start, match.index + match[0].length);
    start = match.index + match[0].length;
  }
  add(start, text.length);
  return ranges;
}

/** Sorts ranges and joins those that touch. `combine` decides what else the joined one keeps. */
export function mergeRanges<T extends Range>(ranges: T[], combine: (a: T, b: T) => T = (a) => a): T[] {
  const merged: T[] = [];
  for (const range of ranges.toSorted((a, b) => a.start - b.start)) {
    const last = merged.at(-1);
    if (!last || range.start > last.end) merged.push(range);
    else merged[merged.length - 1] = { ...combine(last, range), start: last.start, end: Math.max(last.end, range.end) };
  }
  return merged;
}

/** An id, key or number that is too short or too plain to say anything to a model. */
export function isMute(text: string): boolean {
  return /^([\w.:#-]{0,12}|[\da-f-]{0,36}|[\d\s.,:+TZ-]{0,32})$/i.test(text);
}

export function countLineBreaks(text: string, start = 0, end = text.length): number {
  let count = 0;
  for (let at = text.indexOf('\n', start); at >= 0 && at < end; at = text.indexOf('\n', at + 1)) count++;
  return count;
}
