import type { Prompt } from '../models/chat-template.js';
import { type Choice, type Decoder, nextToken, type Segment, spelling } from '../models/decoder.js';
import type { LanguageModel } from '../models/language-model.js';
import type { Influence } from './types.js';

const BEFORE_PASSAGE = 'Context: ';
/** Phase 1's target, and what every answer follows. */
const AFFIRMATION = 'Yes, the answer is:';

/** In tokens. */
const LONGEST_ANSWER = 48;
/** Bounds the activations that are kept for a backward pass. */
const TOKENS_PER_PASS = 1280;

/** Splits items, in order, into groups whose probes fit in one pass. */
export function inPasses<T extends { probe: Probe }>(items: T[]): T[][] {
  const groups: T[][] = [];
  let tokens = Infinity;
  for (const item of items) {
    tokens += item.probe.ids.length;
    if (tokens > TOKENS_PER_PASS) {
      groups.push([]);
      tokens = item.probe.ids.length;
    }
    groups[groups.length - 1].push(item);
  }
  return groups;
}

/** A passage in its prompt, with the affirmation after it and without the opening that all prompts share. */
export interface Probe extends Prompt {
  chars: number;
}

/** An answer to be put after the affirmation of one probe. */
export interface Answer {
  probe: number;
  text: string;
}

/** Asks a language model whether a passage answers a question. The opening of the prompt is run once, at load. */
export class Prober {
  private constructor(
    private readonly model: LanguageModel,
    private readonly opening: Segment | undefined,
    private readonly affirmation: number[],
  ) {}

  static async create(model: LanguageModel): Promise<Prober> {
    const [{ ids: affirmation }] = await model.tokenizer.encode([AFFIRMATION]);
    const { ids, ends } = await model.template.encode([{ role: 'user', content: `${BEFORE_PASSAGE}x` }]);
    // Up to the message itself, whose first token may depend on the passage.
    const shared = ids.slice(
      0,
      Math.max(
        0,
        ends.findIndex((end) => end > 0),
      ),
    );
    const [opening] = shared.length > 0 ? await model.decoder.forward([{ ids: shared }]) : [];
    return new Prober(model, opening, affirmation);
  }

  /** The most tokens that a probe may have, with room for an answer. */
  get room(): number {
    return Math.min(TOKENS_PER_PASS, this.model.decoder.spec.maxLength - (this.opening?.length ?? 0) - LONGEST_ANSWER);
  }

  async probe(passage: string, query: string): Promise<Probe> {
    const content = `${BEFORE_PASSAGE}${passage}\n\nQuestion: ${query}\nDoes the context answer the question?`;
    const { ids, starts, ends } = await this.model.template.encode([{ role: 'user', content }]);
    const skip = this.opening?.length ?? 0;
    const inPassage = (offsets: number[]): number[] => offsets.slice(skip).map((at) => at - BEFORE_PASSAGE.length);
    return {
      ids: ids.slice(skip).concat(this.affirmation),
      starts: inPassage(starts),
      ends: inPassage(ends),
      chars: passage.length,
    };
  }

  /** Runs the probes as one packed pass. With `track` the reading can give influences. */
  async read(probes: Probe[], track: boolean, signal?: AbortSignal): Promise<Reading> {
    signal?.throwIfAborted();
    const segments = await this.model.decoder.forward(
      probes.map(({ ids }) => ({ ids, parent: this.opening })),
      track,
    );
    return new Reading(this.model, probes, segments, this.affirmation.length, signal);
  }
}

/** A pass over some probes, held until it is disposed of. */
export class Reading {
  readonly #decoder: Decoder;

  constructor(
    private readonly model: LanguageModel,
    private readonly probes: Probe[],
    private readonly segments: Segment[],
    private readonly affirmationLength: number,
    private readonly signal: AbortSignal | undefined,
  ) {
    this.#decoder = model.decoder;
  }

  /** For each probe, the log-probability of the first token of each of its answers. */
  async firstTokens(answers: string[][]): Promise<Float32Array[]> {
    const spelt = await this.#spell(answers.flat());
    const choices = answers.map((texts, i) =>
      texts.map((text) => nextToken(this.segments[i], (spelt.get(text) as number[])[0])),
    );
    return this.#score(choices);
  }

  /** Phase 1: for each probe, the influence of its passage's tokens on the affirmation. */
  async affirmationInfluence(): Promise<Influence[][]> {
    const last = ({ ids }: Probe): number[] => [...ids.keys()].slice(-this.affirmationLength);
    const norms = await this.#decoder.gradientNorms(
      this.segments,
      this.probes.flatMap((probe, i) => this.#ownTokens(i, last(probe))),
    );
    return this.probes.map((probe, i) => toInfluences(probe, norms[i]));
  }

  /** Phase 2: for each answer, the influence of its passage's tokens on it. One backward pass serves an answer of each probe. */
  answerInfluence(answers: Answer[]): Promise<Influence[][]> {
    return this.#withAnswers(answers, true, async (choices) => {
      const results: Influence[][] = [];
      for (let left = [...answers.keys()]; left.length > 0; left = left.filter((i) => !results[i])) {
        this.signal?.throwIfAborted();
        const round = [...new Map(left.map((i) => [answers[i].probe, i])).values()];
        const norms = await this.#decoder.gradientNorms(
          this.segments,
          round.flatMap((i) => choices[i]),
        );
        for (const i of round) results[i] = toInfluences(this.probes[answers[i].probe], norms[answers[i].probe]);
      }
      return results;
    });
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.#decoder.release(this.segments[0]);
  }

  async #withAnswers<T>(answers: Answer[], track: boolean, use: (choices: Choice[][]) => Promise<T>): Promise<T> {
    const spelt = await this.#spell(answers.map(({ text }) => text));
    const ids = answers.map(({ text }) => (spelt.get(text) as number[]).slice(0, LONGEST_ANSWER));
    const long = [...answers.keys()].filter((i) => ids[i].length > 1);
    const extensions = long.map((i) => ({ ids: ids[i].slice(0, -1), parent: this.segments[answers[i].probe] }));
    const tails = long.length > 0 ? await this.#decoder.forward(extensions, track) : [];
    try {
      return await use(answers.map(({ probe }, i) => spelling(this.segments[probe], tails[long.indexOf(i)], ids[i])));
    } finally {
      if (tails.length > 0) await this.#decoder.release(tails[0]);
    }
  }

  /** As each would be tokenised straight after the affirmation. */
  async #spell(texts: string[]): Promise<Map<string, number[]>> {
    const distinct = [...new Set(texts)];
    const encoded = await this.model.tokenizer.encode(distinct.map((text) => ` ${text}`));
    return new Map(distinct.map((text, i) => [text, encoded[i].ids]));
  }

  #ownTokens(probe: number, indices: number[]): Choice[] {
    return indices.map((index) => ({
      segment: this.segments[probe],
      position: index - 1,
      token: this.probes[probe].ids[index],
    }));
  }

  async #score(choices: Choice[][]): Promise<Float32Array[]> {
    const scores = await this.#decoder.logProbabilities(choices.flat());
    let end = 0;
    return choices.map(({ length }) => {
      end += length;
      return scores.subarray(end - length, end);
    });
  }
}

function passageIndices({ starts, ends, chars }: Probe): number[] {
  return [...starts.keys()].filter((i) => ends[i] > 0 && starts[i] < chars);
}

function toInfluences(probe: Probe, norms: Float32Array): Influence[] {
  return passageIndices(probe).map((i) => ({
    start: Math.max(0, probe.starts[i]),
    end: Math.min(probe.chars, probe.ends[i]),
    influence: norms[i],
  }));
}
