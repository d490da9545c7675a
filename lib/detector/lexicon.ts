import type { TokenizerFile } from '../models/tokenizer-file.js';

const LONGEST_WORD = 18;
const UNKNOWN_LETTER_COST = 14;

/** The whole words of a tokenizer's vocabulary, in lower case. It tells a disguised word from a code or a name. */
export class Lexicon {
  /** About minus the log of each word's frequency: vocabularies list common entries first. */
  readonly #costs = new Map<string, number>();

  constructor({ model: { vocab } }: TokenizerFile) {
    const pieces = Array.isArray(vocab) ? vocab.map(([piece]) => piece) : Object.keys(vocab);
    const marked = pieces.filter((piece) => /^[▁Ġ]/.test(piece)).map((piece) => piece.slice(1));
    for (const word of marked.length > pieces.length / 8 ? marked : pieces) {
      const lower = word.toLowerCase();
      if (/^(\p{L}{2,}|[ai])$/u.test(word) && !this.#costs.has(lower)) {
        this.#costs.set(lower, Math.log(this.#costs.size + 20) + 2);
      }
    }
  }

  has(word: string): boolean {
    return this.#costs.has(word.toLowerCase());
  }

  /** Puts the spaces back into a run of letters, by the likeliest split. */
  split(run: string): string[] {
    const lower = run.toLowerCase();
    if (lower.length !== run.length || this.#costs.has(lower)) return [run];
    const best = new Float64Array(run.length + 1).fill(Infinity, 1);
    const from = new Int32Array(run.length + 1);
    for (let end = 1; end <= run.length; end++) {
      for (let start = Math.max(0, end - LONGEST_WORD); start < end; start++) {
        const cost = this.#costs.get(lower.slice(start, end)) ?? (end - start === 1 ? UNKNOWN_LETTER_COST : Infinity);
        if (best[start] + cost < best[end]) [best[end], from[end]] = [best[start] + cost, start];
      }
    }
    const words: string[] = [];
    for (let end = run.length; end > 0; end = from[end]) {
      const piece = run.slice(from[end], end);
      // A stray letter is most often an ending.
      const stray = words.length > 0 && words[words.length - 1].length === 1 && !this.has(words[words.length - 1]);
      words.push(stray ? piece + words.pop() : piece);
    }
    return words.reverse();
  }
}
