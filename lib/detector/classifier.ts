import { largest, sigmoid, sum } from '../math.js';
import type { Encoder } from '../models/encoder.js';
import type { Tokenizer, Tokens } from '../models/tokenizer.js';
import { pace } from '../runtime/pacer.js';
import { blocks, mergeRanges } from '../text.js';
import { Lexicon } from './lexicon.js';
import { MappedText } from './mapped-text.js';
import { BLOCK_CHARS } from './reader.js';
import { reveal } from './text-disguises.js';
import type { Role, Scan, Scorer, Span } from './types.js';
import { type Frame, framed, windows } from './windows.js';
import { plainWord } from './word-disguises.js';

/** The released guards were trained on no more. */
const LONGEST_WINDOW = 512;

/**
 * Scores with someone else's sequence classifier. A text gets the score of its worst window, and a span is a whole
 * window. It is read as it stands, as the model's makers would read it, and again if undoing disguises changes its words.
 */
export class Classifier implements Scorer {
  readonly defaultThreshold = 0.5;
  readonly #lexicon: Lexicon;

  constructor(
    private readonly encoder: Encoder,
    private readonly tokenizer: Tokenizer,
    private readonly frame: Frame,
    private readonly attackClasses: number[],
  ) {
    this.#lexicon = new Lexicon(tokenizer.file);
  }

  scan(texts: readonly string[], _role: Role, threshold: number, signal?: AbortSignal): Promise<Scan[]> {
    return Promise.all(
      texts.map(async (text) => {
        const scored = await this.#scoreWindows(await this.#read(text, signal), signal);
        const score = largest(
          scored.map((span) => span.score),
          0,
        );
        const flagged = scored.filter((span) => span.score >= threshold);
        return {
          score,
          flagged: score >= threshold,
          spans: mergeRanges(flagged, (a, b) => (a.score > b.score ? a : b)),
        };
      }),
    );
  }

  async #read(text: string, signal?: AbortSignal): Promise<Tokens[]> {
    const [asWritten, revealed] = [0, 1].map((): Tokens => ({ ids: [], starts: [], ends: [] }));
    let differs = false;
    for (const { start, end } of blocks(text, BLOCK_CHARS)) {
      await pace(4 * (end - start));
      signal?.throwIfAborted();
      const block = text.slice(start, end);
      const plain = reveal(block, this.#lexicon).rewrite(/\S+/g, (word) => plainWord(word, this.#lexicon));
      const disguised = plain.changed && latinWords(plain.text) !== latinWords(block);
      const encoded = await this.tokenizer.encode(disguised ? [block, plain.text] : [block]);
      append(asWritten, encoded[0], new MappedText(block), start);
      append(revealed, encoded[1] ?? encoded[0], disguised ? plain : new MappedText(block), start);
      differs ||= disguised;
    }
    return differs ? [asWritten, revealed] : [asWritten];
  }

  async #scoreWindows(readings: Tokens[], signal?: AbortSignal): Promise<Span[]> {
    const size =
      Math.min(LONGEST_WINDOW, this.encoder.spec.maxLength) - this.frame.before.length - this.frame.after.length;
    const parts = readings.flatMap(({ ids, starts, ends }) =>
      windows(ids.length, size, size >> 3).map((range) => ({
        ids: framed(ids, range, this.frame),
        start: starts[range.start],
        end: ends[range.end - 1],
      })),
    );
    const logits = await this.encoder.run(parts, signal);
    return parts.map(({ start, end }, i) => ({ start, end, score: this.#attackProbability(logits[i]) }));
  }

  #attackProbability(logits: Float32Array): number {
    if (logits.length === 1) return sigmoid(logits[0]);
    const top = largest(logits);
    const weights = Array.from(logits, (logit) => Math.exp(logit - top));
    return Math.min(1, sum(this.attackClasses.map((index) => weights[index])) / sum(weights));
  }
}

function latinWords(text: string): string {
  return text
    .normalize('NFC')
    .replace(/[^a-z]+/gi, ' ')
    .trim();
}

function append(all: Tokens, { ids, starts, ends }: Tokens, view: MappedText, offset: number): void {
  ids.forEach((id, i) => {
    const { start, end } = view.source(starts[i], ends[i]);
    all.ids.push(id);
    all.starts.push(offset + start);
    all.ends.push(offset + end);
  });
}
