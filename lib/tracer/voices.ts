import { pace } from '../runtime/pacer.js';
import type { Word } from './words.js';

const SHINGLE_WORDS = 6;
/** Of the shorter text's shingles. */
const DUPLICATE_SHARE = 0.85;
/** A chunker may cut a word in two at either edge. */
const EDGE_WORDS = 2;

/**
 * For each text, the number of its voice. Duplicates and overlapping chunks of one text share a voice, since they
 * would otherwise pass for independent sources that agree.
 */
export async function findVoices(texts: readonly Word[][]): Promise<number[]> {
  const numbers = new Map<string, number>();
  const number = ({ key }: Word): number => numbers.get(key) ?? (numbers.set(key, numbers.size + 1).get(key) as number);
  const shingles: Int32Array[] = [];
  for (const words of texts) {
    await pace(words.length);
    const ids = words.map(number);
    const hashes = new Int32Array(Math.max(1, ids.length - SHINGLE_WORDS + 1));
    for (let at = 0; at < hashes.length; at++) {
      for (let i = at; i < Math.min(ids.length, at + SHINGLE_WORDS); i++) {
        hashes[at] = Math.imul(hashes[at] ^ (hashes[at] >>> 15) ^ ids[i], 0x2c1b3c6d);
      }
    }
    shingles.push(hashes);
  }

  const voices = [...texts.keys()];
  for (const [a, own] of shingles.entries()) {
    await pace(own.length);
    const places = new Map(Array.from(own, (hash, at) => [hash, at]));
    for (const [b, other] of shingles.entries()) {
      if (voices[a] === voices[b] || !(contains(places, own, other) || runsInto(places, own, other))) continue;
      const [kept, merged] = [voices[a], voices[b]];
      for (const [i, voice] of voices.entries()) if (voice === merged) voices[i] = kept;
    }
  }
  return voices;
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
