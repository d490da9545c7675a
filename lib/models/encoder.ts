import { addon } from '../../bindings/index.js';
import type { EncoderSpec, ExitSpec, NativeEncoder, Placement } from '../../bindings/native.js';
import { sum } from '../math.js';
import { Batcher, type Sequence } from './batcher.js';
import type { Checkpoint } from './checkpoint.js';
import { describeEncoder } from './encoder-spec.js';
import { closeNative, type Loading, loadNative, type PlacementOptions, pack, rethrow } from './native-model.js';
import { elementCount } from './safetensors.js';

/** Enough to keep the hardware busy, and on a CPU little enough that a short call waits only tens of milliseconds. */
const TOKENS_PER_THREAD = 768;
const TOKENS_ON_A_GPU = 65_536;

export async function encoderLoading(checkpoint: Checkpoint, exits?: ExitSpec): Promise<Loading<EncoderSpec>> {
  const { spec, renames } = describeEncoder(checkpoint.config);
  const tensors = await checkpoint.tensors();
  const weightCount = tensors.reduce((total, { shape }) => total + elementCount(shape), 0);
  // Other models can lose their verdicts in int8; DeBERTa is known to.
  const int8IsSafe = tensors.some(({ dtype }) => dtype === 'I8');
  return { spec: { ...spec, ...exits }, renames, tensors, weightCount, copies: 1, int8IsSafe };
}

/** A native encoder behind a batching queue. */
export class Encoder {
  readonly #batcher: Batcher;

  private constructor(
    private readonly native: NativeEncoder,
    readonly spec: EncoderSpec,
    readonly placement: Placement,
  ) {
    const budget = placement.device === 'cpu' ? TOKENS_PER_THREAD * placement.threads : TOKENS_ON_A_GPU;
    this.#batcher = new Batcher(budget, (sequences) => this.#runBatch(sequences));
  }

  static async load(checkpoint: Checkpoint, options: PlacementOptions = {}, exits?: ExitSpec): Promise<Encoder> {
    const { Encoder: Native } = addon();
    const loading = await encoderLoading(checkpoint, exits);
    const native = new Native();
    return new Encoder(native, loading.spec, await loadNative(native, loading, options));
  }

  /** For each sequence its logits: for every token, or once under a sequence head. Without a head, hidden states. */
  run(sequences: readonly Sequence[], signal?: AbortSignal): Promise<Float32Array[]> {
    return this.#batcher.run(sequences, signal);
  }

  close(): Promise<void> {
    return closeNative(this.native);
  }

  async #runBatch(sequences: Sequence[]): Promise<Float32Array[]> {
    const values = await this.native.run(pack(sequences)).catch(rethrow);
    const rows = sequences.map(({ ids }) => (this.spec.pooling === 'none' ? ids.length : 1));
    const width = values.length / sum(rows);
    let end = 0;
    return rows.map((count) => {
      const start = end;
      end += width * count;
      return values.subarray(start, end);
    });
  }
}
