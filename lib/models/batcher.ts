import { isOutOfMemory } from './native-model.js';

export interface Sequence {
  ids: ArrayLike<number>;
  type?: number;
}

interface Call {
  sequences: readonly Sequence[];
  outputs: Float32Array[];
  /** Sequences sent, and answered. */
  sent: number;
  answered: number;
  failed: boolean;
  signal: AbortSignal | undefined;
  resolve(outputs: Float32Array[]): void;
  reject(error: unknown): void;
}

interface Entry {
  call: Call;
  index: number;
}

/** One runs while the next waits on the model's thread, which so never idles for the event loop. */
const BATCHES_IN_FLIGHT = 2;
/** A call gives way to the next after this many tokens. */
const TURN_TOKENS = 1536;

/** Merges concurrent calls into batches under a token budget. Calls take turns, so a long one starves nobody. */
export class Batcher {
  readonly #waiting = new Set<Call>();
  #inFlight = 0;
  #scheduled = false;

  constructor(
    private readonly budget: number,
    private readonly runBatch: (sequences: Sequence[]) => Promise<Float32Array[]>,
  ) {}

  run(sequences: readonly Sequence[], signal?: AbortSignal): Promise<Float32Array[]> {
    if (sequences.length === 0) return Promise.resolve([]);
    return new Promise((resolve, reject) => {
      this.#waiting.add({ sequences, outputs: [], sent: 0, answered: 0, failed: false, signal, resolve, reject });
      if (this.#scheduled) return;
      // After the pending promise callbacks, so that calls made together share a batch.
      this.#scheduled = true;
      queueMicrotask(() =>
        process.nextTick(() => {
          this.#scheduled = false;
          this.#dispatch();
        }),
      );
    });
  }

  #dispatch(): void {
    while (this.#inFlight < BATCHES_IN_FLIGHT) {
      const batch = this.#take();
      if (batch.length === 0) return;
      this.#inFlight++;
      void this.#execute(batch).then(() => {
        this.#inFlight--;
        this.#dispatch();
      });
    }
  }

  #take(): Entry[] {
    const batch: Entry[] = [];
    let tokens = 0;
    // A call that is added again comes round again, after the others.
    for (const call of this.#waiting) {
      if (tokens >= this.budget) break;
      this.#waiting.delete(call);
      if (call.signal?.aborted) fail(call, call.signal.reason);
      if (call.failed) continue;
      const turnEnd = Math.min(this.budget, tokens + TURN_TOKENS);
      while (tokens < turnEnd && call.sent < call.sequences.length) {
        tokens += call.sequences[call.sent].ids.length;
        batch.push({ call, index: call.sent++ });
      }
      if (call.sent < call.sequences.length) this.#waiting.add(call);
    }
    return batch;
  }

  /** A batch that fails is halved until it fits in memory or the call at fault stands alone. */
  async #execute(batch: Entry[]): Promise<void> {
    try {
      const outputs = await this.runBatch(batch.map(({ call, index }) => call.sequences[index]));
      batch.forEach(({ call, index }, i) => {
        call.outputs[index] = outputs[i];
        if (++call.answered === call.sequences.length) call.resolve(call.outputs);
      });
    } catch (error) {
      const alone = batch.every(({ call }) => call === batch[0].call);
      if (batch.length === 1 || (alone && !isOutOfMemory(error))) return fail(batch[0].call, error);
      await this.#execute(batch.slice(0, batch.length >> 1));
      await this.#execute(batch.slice(batch.length >> 1));
    }
  }
}

function fail(call: Call, error: unknown): void {
  call.failed = true;
  call.reject(error);
}
