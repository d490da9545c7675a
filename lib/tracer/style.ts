import type { Features } from './candidates.js';

/** Common words and punctuation carry style. Numbers all count as one. */
export function styleTokens(text: string): string[] {
  return (text.match(/\p{L}+|\p{N}+|\.{3}|\S/gu) ?? []).map((token) =>
    /^\p{N}/u.test(token) ? '0' : token.toLowerCase(),
  );
}

/** How much a text reads like a passage written by an LLM to order: the mean weight of its tokens, whatever their number. */
export function styleScore(text: string, weights: Features): number {
  const tokens = styleTokens(text);
  return (
    tokens.reduce((total, token) => total + (Object.hasOwn(weights, token) ? weights[token] : 0), 0) /
    (tokens.length || 1)
  );
}
