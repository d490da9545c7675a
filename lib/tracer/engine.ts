import type { DocumentFields } from '../documents.js';
import { invalid, RagwardError } from '../errors.js';
import { fingerprint } from '../models/fingerprint.js';
import { type LanguageModel, loadLanguageModel } from '../models/language-model.js';
import type { ModelOptions } from '../runtime/options.js';
import { traceCalibrated } from './calibrated-rule.js';
import { traceByPaper } from './paper-rule.js';
import { Prober } from './prober.js';
import type { Influence, PaperRule, Trace } from './types.js';
import { DEFAULT_MODEL, shippedWeights, type TraceWeights } from './weights.js';

/** A gradient pass keeps about 0.7 MB a token for the default model. */
const MOST_INFLUENCE_TOKENS = 4096;
/** No tokenizer packs more characters than this into a token of ordinary text. */
const MOST_CHARS_PER_TOKEN = 16;

/** A loaded model and the two rules that run on it. */
export class Engine {
  #turn: Promise<unknown> = Promise.resolve();

  private constructor(
    readonly model: string,
    readonly fingerprint: string,
    readonly weights: TraceWeights,
    readonly prober: Prober,
    private readonly parts: LanguageModel,
  ) {}

  static async load(options: ModelOptions, signal?: AbortSignal): Promise<Engine> {
    const { model = DEFAULT_MODEL } = options;
    const parts = await loadLanguageModel(model, true, options, signal);
    try {
      const digest = await fingerprint(parts.checkpoint);
      return new Engine(model, digest, await shippedWeights(digest), await Prober.create(parts), parts);
    } catch (error) {
      await parts.decoder.close();
      throw error;
    }
  }

  /** One call at a time: each keeps the model's thread busy, and holds its activations until it is done. */
  inTurn<T>(signal: AbortSignal | undefined, work: (signal?: AbortSignal) => Promise<T>): Promise<T> {
    const result = this.#turn.then(() => {
      signal?.throwIfAborted();
      return work(signal);
    });
    this.#turn = result.catch(() => {});
    return result;
  }

  /** By the published rule, or by the calibrated one at a threshold. */
  trace(
    query: string,
    documents: DocumentFields[],
    rule: Required<PaperRule> | number,
    signal?: AbortSignal,
  ): Promise<Trace> {
    return typeof rule === 'number'
      ? traceCalibrated(this.prober, query, documents, { ...this.weights, threshold: rule }, signal)
      : traceByPaper(
          this.prober,
          query,
          documents.map(({ text }) => text),
          rule,
          signal,
        );
  }

  async influence(prompt: string, target: string): Promise<Influence[]> {
    const { tokenizer, decoder } = this.parts;
    const most = Math.min(MOST_INFLUENCE_TOKENS, decoder.spec.maxLength);
    const tooLarge = new RagwardError(
      'TOO_LARGE',
      `The prompt and target may have ${most} tokens together. Shorten them.`,
    );
    if (prompt.length + target.length > most * MOST_CHARS_PER_TOKEN) throw tooLarge;
    const [{ ids, starts, ends }, { ids: wanted }] = await tokenizer.encode([prompt, target]);
    if (ids.length === 0) throw invalid('prompt', 'at least one token long', prompt);
    if (wanted.length === 0) throw invalid('target', 'at least one token long', target);
    if (ids.length + wanted.length > most) throw tooLarge;
    const [segment] = await decoder.forward([{ ids: ids.concat(wanted.slice(0, -1)) }], true);
    try {
      const choices = wanted.map((token, i) => ({ segment, position: ids.length - 1 + i, token }));
      const [norms] = await decoder.gradientNorms([segment], choices);
      return ids.map((_, i) => ({ start: starts[i], end: ends[i], influence: norms[i] }));
    } finally {
      await decoder.release(segment);
    }
  }

  close(): Promise<void> {
    return this.parts.decoder.close();
  }
}
