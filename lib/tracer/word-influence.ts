import type { Influence } from './types.js';
import type { Word } from './words.js';

/** Each word's strongest token. The tokens' ranges count from `offset`, and both lists are in order. */
export function wordInfluence(words: readonly Word[], tokens: readonly Influence[], offset: number): number[] {
  let first = 0;
  return words.map(({ start, end }) => {
    while (first < tokens.length && tokens[first].end + offset <= start) first++;
    let strongest = 0;
    for (let i = first; i < tokens.length && tokens[i].start + offset < end; i++)
      strongest = Math.max(strongest, tokens[i].influence);
    return strongest;
  });
}
