import { addon } from '../../bindings/index.js';
import type { Choices, DecoderSpec, NativeDecoder, Placement } from '../../bindings/native.js';

import type { Checkpoint } from './checkpoint.js';
import { DECODER_RENAMES, decoderWeightCount, describeDecoder } from './decoder-spec.js';
import { closeNative, loadNative, type PlacementOptions, pack, rethrow } from './native-model.js';

/** Tokens that went through the decoder, and that can be continued and scored while their pass is held. */
export interface Segment {
  pass: number;
  /** Its place among the pass's segments. */
  index: number;
  firstRow: number;
  length: number;
  parent: Segment | undefined;
}

/** A token that might follow the token at `position` in a segment. */
export interface Choice {
  segment: Segment;
  position: number;
  token: number;
}

export interface Extension {
  ids: readonly number[];
  parent?: Segment;
}

export function nextToken(segment: Segment, token: number): Choice {
  return { segment, position: segment.length - 1, token };
}

/** The choices that spell `ids` after `parent`. `continuation` holds all of them but the last, if there are several. */
export function spelling(parent: Segment, continuation: Segment | undefined, ids: readonly number[]): Choice[] {
  return ids.map((token, i) =>
    i === 0 ? nextToken(parent, token) : { segment: continuation as Segment, position: i - 1, token },
  );
}

function toNative(choices: readonly Choice[]): Choices {
  return {
    passes: Int32Array.from(choices, ({ segment }) => segment.pass),
    rows: Int32Array.from(choices, ({ segment, position }) => segment.firstRow + position),
    tokens: Int32Array.from(choices, ({ token }) => token),
  };
}

/** A native causal language model. */
export class Decoder {
  #lastPass = 0;

  private constructor(
    private readonly native: NativeDecoder,
    readonly spec: DecoderSpec,
    readonly placement: Placement,
  ) {}

  static async load(checkpoint: Checkpoint, gradients: boolean, options: PlacementOptions = {}): Promise<Decoder> {
    const { Decoder: Native } = addon();
    const spec = { ...describeDecoder(checkpoint.config), gradients };
    const [weightCount, copies] = [decoderWeightCount(spec), gradients ? 2 : 1];
    const loading = {
      spec,
      tensors: await checkpoint.tensors(),
      renames: DECODER_RENAMES,
      weightCount,
      copies,
      int8IsSafe: false,
    };
    const native = new Native();
    return new Decoder(native, spec, await loadNative(native, loading, options));
  }

  /** Runs the extensions as one packed pass, held until it is released. With `track` it can give gradients. */
  async forward(extensions: readonly Extension[], track = false): Promise<Segment[]> {
    const pass = ++this.#lastPass % 2 ** 31;
    const passes = Int32Array.from(extensions, ({ parent }) => parent?.pass ?? -1);
    const indices = Int32Array.from(extensions, ({ parent }) => parent?.index ?? 0);
    await this.native.forward(pass, pack(extensions), passes, indices, track).catch(rethrow);
    let rows = 0;
    return extensions.map(({ ids: { length }, parent }, index) => {
      rows += length;
      return { pass, index, firstRow: rows - length, length, parent };
    });
  }

  /** Frees a segment's pass, once no held pass continues it. */
  release(segment: Segment): Promise<void> {
    return this.native.release(segment.pass).catch(rethrow);
  }

  async logProbabilities(choices: readonly Choice[]): Promise<Float32Array> {
    return choices.length === 0 ? new Float32Array() : this.native.logProbabilities(toNative(choices)).catch(rethrow);
  }

  /**
   * For each token of `segments`, which share a tracked pass: the squared norm of the gradient of the choices' total
   * log-probability with respect to its embedding.
   */
  async gradientNorms(segments: readonly Segment[], choices: readonly Choice[]): Promise<Float32Array[]> {
    const norms = await this.native.gradientNorms(segments[0].pass, toNative(choices)).catch(rethrow);
    return segments.map(({ firstRow, length }) => norms.subarray(firstRow, firstRow + length));
  }

  /** The token after each segment: the likeliest at temperature 0, else the one at its quantile. */
  async sample(segments: readonly Segment[], temperature: number, quantiles: readonly number[]): Promise<number[]> {
    const rows = toNative(segments.map((segment) => nextToken(segment, 0)));
    return [...(await this.native.sample(rows, temperature, Float32Array.from(quantiles)).catch(rethrow))];
  }

  close(): Promise<void> {
    return closeNative(this.native);
  }
}
