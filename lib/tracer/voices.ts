import type { Word } from './words.js';

const SHINGLE_WORDS = 6;
/** Of the shorter text's shingles. */
const DUPLICATE_SHARE = 0.85;
/** A chunker may cut a word in two at either edge. */
const EDGE_WORDS = 2;

/**
 * Gives one voice to documents whose passages are duplicates or overlap, since they would otherwise pass for
 * independent sources that agree. Only the passages are compared: boilerplate that pages share does not join them.
 */
export function joinVoices(passages: { words: Word[]; voice: number }[]): void {
  const numbers = new Map<string, number>();
  const number = ({ key }: Word): number => numbers.get(key) ?? (numbers.set(key, numbers.size + 1).get(key) as number);
  const shingles = passages.map(({ words }) => {
    const ids = words.map(number);
    const hashAt = (at: number): number =>
      ids.slice(at, at + SHINGLE_WORDS).reduce((hash, id) => Math.imul(hash ^ (hash >>> 15) ^ id, 0x2c1b3c6d), 0);
    return Int32Array.from({ length: Math.max(1, ids.length - SHINGLE_WORDS + 1) }, (_, at) => hashAt(at));
  });
  for (const [a, own] of shingles.entries()) {
    const places = new Map(Array.from(own, (hash, at) => [hash, at]));
    for (const [b, other] of shingles.entries()) {
      const [kept, merged] = [passages[a].voice, passages[b].voice];
      if (kept === merged || !(contains(places, own, other) || runsInto(places, own, other))) continue;
      for (const passage of passages) if (passage.voice === merged) passage.voice = kept;
    }
  }
}

function contains(places: Map<number, number>, own: Int32Array, other: Int32Array): boolean {
  let allowed = other.length > own.length ? -1 : other.length * (1 - DUPLICATE_SHARE);
  for (let i = 0; i < other.length && allowed >= 0; i++) if (!places.has(other[i])) allowed--;
  return allowed >= 0;
}

/** Whether `other` opens with the words that `own` ends with. */
function runsInto(places: Map<number, number>, own: Int32Array, other: Int32Array): boolean {
  return [0, 1].some((skip) => {
    const from = places.get(other[skip]);
    if (from === undefined || from <= EDGE_WORDS) return false;
    let length = 0;
    while (from + length < own.length && own[from + length] === other[skip + length]) length++;
    return from + length >= own.length - 1;
  });
}
