import { setTimeout } from 'node:timers/promises';
import type { Message } from '../documents.js';
import { RagwardError } from '../errors.js';
import { groupBy, sum } from '../math.js';
import { nextToken, type Segment } from '../models/decoder.js';
import { type LanguageModel, loadLanguageModel } from '../models/language-model.js';
import type { PlacementOptions } from '../models/native-model.js';
import { Random } from '../random.js';
import type { ChatModel, Sampling } from './chat-model.js';

export const DEFAULT_CHAT_MODEL = 'HuggingFaceTB/SmolLM2-360M-Instruct';

/** Of the prompts that are continued together. Each step reads all the weights, so a wide batch is nearly free. */
const BATCH_TOKENS = 5000;
/** Long enough for calls made together to finish tokenising. */
const GATHER_MS = 10;

interface Request extends Required<Sampling> {
  ids: number[];
  resolve(reply: number[]): void;
  reject(error: unknown): void;
}

/** Chat on our own decoder. Concurrent calls are generated together, each continuing its cached keys and values. */
export class NativeChat implements ChatModel {
  readonly #waiting: Request[] = [];
  #running: Promise<void> | undefined;
  /** Any control token ends a turn, whatever the model calls it. */
  readonly #stops: ReadonlySet<number>;

  private constructor(
    readonly name: string,
    private readonly model: LanguageModel,
  ) {
    this.#stops = model.tokenizer.controlIds;
  }

  static async load(name = DEFAULT_CHAT_MODEL, options: PlacementOptions = {}): Promise<NativeChat> {
    return new NativeChat(name, await loadLanguageModel(name, false, options));
  }

  async complete(messages: Message[], { maxTokens, temperature = 0, seed = 0 }: Sampling): Promise<string> {
    const ids = await this.#encode(messages, maxTokens);
    const reply = await new Promise<number[]>((resolve, reject) => {
      this.#waiting.push({ ids, maxTokens, temperature, seed, resolve, reject });
      this.#running ??= this.#drain();
    });
    return this.model.tokenizer.decode(reply);
  }

  async probabilityOfYes(messages: Message[]): Promise<number> {
    const { decoder, tokenizer } = this.model;
    const spellings = await tokenizer.encode(['Yes', 'yes', 'No', 'no']);
    const [segment] = await decoder.forward([{ ids: await this.#encode(messages, 1) }]);
    const scoring = decoder.logProbabilities(spellings.map(({ ids }) => nextToken(segment, ids[0])));
    const [scores] = await Promise.all([scoring, decoder.release(segment)]);
    const odds = Array.from(scores, Math.exp);
    return (odds[0] + odds[1]) / sum(odds);
  }

  async close(): Promise<void> {
    await this.#running;
    await this.model.decoder.close();
  }

  async #encode(messages: Message[], room: number): Promise<number[]> {
    const { ids } = await this.model.template.encode(messages);
    const { maxLength } = this.model.decoder.spec;
    if (ids.length + room <= maxLength) return ids;
    throw new RagwardError(
      'TOO_LARGE',
      `The prompt has ${ids.length} tokens and ${this.name} has room for ${maxLength - room}. Shorten it.`,
    );
  }

  async #drain(): Promise<void> {
    while (this.#waiting.length > 0) {
      await setTimeout(GATHER_MS);
      let tokens = 0;
      const fitting = this.#waiting.findIndex(({ ids }, i) => {
        tokens += ids.length;
        return i > 0 && tokens > BATCH_TOKENS;
      });
      const taken = this.#waiting.splice(0, fitting < 0 ? Infinity : fitting);
      for (const batch of groupBy(taken, ({ temperature }) => temperature).values()) {
        await this.#generate(batch).catch((error) => {
          for (const { reject } of batch) reject(error);
        });
      }
    }
    this.#running = undefined;
  }

  async #generate(batch: Request[]): Promise<void> {
    const { decoder } = this.model;
    const held: Segment[] = [];
    try {
      for (const { ids } of batch) held.push(...(await decoder.forward([{ ids }])));
      let live = batch.map((request, i) => ({
        request,
        segment: held[i],
        reply: [] as number[],
        random: new Random(request.seed),
      }));
      while (true) {
        const tokens = await decoder.sample(
          live.map(({ segment }) => segment),
          batch[0].temperature,
          live.map(({ random }) => random.next()),
        );
        live = live.filter(({ request, reply }, i) => {
          const done = this.#stops.has(tokens[i]) || reply.push(tokens[i]) >= request.maxTokens;
          if (done) request.resolve(reply);
          return !done;
        });
        if (live.length === 0) return;
        const next = await decoder.forward(
          live.map(({ segment, reply }) => ({ ids: reply.slice(-1), parent: segment })),
        );
        held.push(next[0]);
        live = live.map((one, i) => ({ ...one, segment: next[i] }));
      }
    } finally {
      // Last first, so that freeing one never recurses down the whole chain.
      await Promise.all(held.reverse().map((segment) => decoder.release(segment)));
    }
  }
}
