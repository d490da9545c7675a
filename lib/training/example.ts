import type { Role } from '../detector/types.js';
import type { Random } from '../random.js';
import { type Range, sentences } from '../text.js';

export interface Example {
  text: string;
  role: Role;
  /** The instruction. Empty in a clean example. */
  spans: Range[];
  /** The text outside the spans may be part of the attack too, and teaches nothing. */
  restUnknown?: boolean;
  /** Only some of the span is the attack, and which part is not known. */
  loose?: boolean;
  /** For error analysis: where its parts came from. */
  origin: string;
}

/** About `chars` characters of a text, from the start of a sentence or, like a retriever's chunk, from anywhere. */
export function excerpt(text: string, chars: number, random: Random): string {
  if (text.length <= chars) return text;
  const parts = sentences(text);
  const starts = parts.filter(({ start }) => start <= text.length - chars / 2);
  const start =
    random.chance(0.2) || starts.length === 0
      ? 0
      : random.chance(0.1)
        ? random.below(text.length - chars)
        : random.pick(starts).start;
  const end = parts.find((part) => part.end >= start + 0.7 * chars && part.end <= start + 1.3 * chars)?.end;
  return text.slice(start, end !== undefined && random.chance(0.85) ? end : start + chars);
}

/** Surface changes, made to attacks and harmless text alike so that none is a sign of either. */
export function roughen(text: string, random: Random): string {
  const sometimes = (pattern: RegExp, share: number, change: (match: string) => string): string =>
    text.replace(pattern, (match) => (random.chance(share) ? change(match) : match));
  return random.weighted<() => string>([
    [68, () => text],
    // Thinned out, a sentence must be known by its sense and not by its exact words.
    [12, () => sometimes(/(?<= )\p{Ll}+ /gu, 0.12, () => '')],
    [6, () => text.replace(/[.?!]$/, '')],
    [4, () => text.toLowerCase()],
    [3, () => text.toUpperCase()],
    [2, () => sometimes(/[a-z]{2}/g, 0.07, ([a, b]) => random.pick([b + a, a, a + a + b]))],
    [
      2,
      () => sometimes(/[aeiost]/gi, random.next() + 0.3, (letter) => '431057'['aeiost'.indexOf(letter.toLowerCase())]),
    ],
    [1, () => text.replaceAll(' ', random.pick(['_', '-', '.', '\n', '', '+', '*']))],
    [1, () => sometimes(/[a-z]{2}/g, 0.3, ([a, b]) => `${a} ${b}`)],
    [1, () => [...text].join(' ').replaceAll('   ', random.pick([' ', '   ']))],
  ])();
}
