import type { Encoder } from '../models/encoder.js';
import type { Tokens } from '../models/tokenizer.js';
import { mergeRanges } from '../text.js';
import type { Reader } from './reader.js';
import { findSpans, peak } from './spans.js';
import { type TaggerSettings, TOKEN_TYPES, toScore } from './tagger-settings.js';
import type { Role, Scan, Scorer, Span } from './types.js';
import { type Frame, framed, windows } from './windows.js';

export interface Tagged {
  tokens: Tokens;
  logits: Float32Array;
}

/** Once a text is flagged, a further span needs this logit or the text's own, whichever is lower. */
const FURTHER_SPAN = 1.5;

/** Scores with a model that `ragward train` made: one logit a token, for being part of a planted instruction. */
export class Tagger implements Scorer {
  constructor(
    private readonly encoder: Encoder,
    private readonly reader: Reader,
    private readonly frame: Frame,
    private readonly settings: TaggerSettings,
  ) {}

  get defaultThreshold(): number {
    return this.settings.threshold;
  }

  async scan(texts: readonly string[], role: Role, threshold: number, signal?: AbortSignal): Promise<Scan[]> {
    const curve = this.settings[role];
    return (await this.tag(texts, role, signal)).map(({ tokens, logits }, i) => {
      const { logit } = peak(logits);
      const score = logits.length === 0 ? 0 : toScore(curve, logit, logits.length);
      if (score < threshold) return { score, flagged: false, spans: [] };
      const spans = findSpans(texts[i], tokens, logits, Math.min(logit, FURTHER_SPAN)).map(
        ({ start, end, logit: own }): Span => ({ start, end, score: toScore(curve, own, logits.length) }),
      );
      return { score, flagged: true, spans: mergeRanges(spans, (a, b) => (a.score > b.score ? a : b)) };
    });
  }

  /** A token in two windows takes its logit from the one that it lies deeper in. */
  async tag(texts: readonly string[], role: Role, signal?: AbortSignal): Promise<Tagged[]> {
    const { window, overlap } = this.settings;
    const read = await this.reader.read(texts, signal);
    const ranges = read.map(({ ids }) => windows(ids.length, window, overlap));
    const sequences = read.flatMap(({ ids }, i) =>
      ranges[i].map((range) => ({ ids: framed(ids, range, this.frame), type: TOKEN_TYPES[role] })),
    );
    const outputs = await this.encoder.run(sequences, signal);
    let next = 0;
    return read.map((tokens, i) => {
      const logits = new Float32Array(tokens.ids.length);
      let previousEnd = 0;
      for (const { start, end } of ranges[i]) {
        const from = (start + previousEnd) >> 1;
        const shift = this.frame.before.length - start;
        logits.set(outputs[next++].subarray(from + shift, end + shift), from);
        previousEnd = end;
      }
      return { tokens, logits };
    });
  }
}
