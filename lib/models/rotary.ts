import type { Config } from './config.js';

export interface Rotary {
  frequencies: number[];
  magnitude: number;
  /** Past this length the scheme would switch to other frequencies. */
  longest: number;
}

/** Reads rotary settings in either form: `rope_parameters`, or the older `rope_theta` with `rope_scaling`. */
export function readRotary(config: Config, headDim: number, layerType: string, theta: number): Rotary {
  const parameters = config.section('rope_parameters');
  const old = layerType === 'sliding_attention' && config.has('rope_local_base_freq') ? '' : 'rope_scaling';
  const rope = !config.has('rope_parameters')
    ? config.section(old)
    : parameters.has(layerType)
      ? parameters.section(layerType)
      : parameters;
  const dim = Math.floor(headDim * rope.number('partial_rotary_factor', config.number('partial_rotary_factor', 1)));
  if (!(dim >= 2 && dim <= headDim)) config.refuse('its partial_rotary_factor is out of range');
  const base = rope.number('rope_theta', theta);
  const plain = Array.from({ length: dim >> 1 }, (_, i) => base ** ((-2 * i) / dim));
  const unscaled = { frequencies: plain, magnitude: 1, longest: Infinity };
  const original = (): number =>
    config.size('original_max_position_embeddings', rope.raw.original_max_position_embeddings as number);

  const type = rope.text('rope_type', rope.text('type', 'default'));
  switch (type) {
    case 'default':
    case 'dynamic': // changes nothing within max_position_embeddings
      return unscaled;
    case 'linear':
      return { ...unscaled, frequencies: plain.map((frequency) => frequency / rope.number('factor')) };
    case 'llama3': {
      const [low, high] = [rope.number('low_freq_factor'), rope.number('high_freq_factor')];
      const blend = (frequency: number): number => {
        const turns = (original() * frequency) / (2 * Math.PI);
        const kept = Math.min(1, Math.max(0, (turns - low) / (high - low)));
        return frequency * (kept + (1 - kept) / rope.number('factor'));
      };
      return { ...unscaled, frequencies: plain.map(blend) };
    }
    case 'longrope': {
      const stretch = Math.max(1, rope.number('factor', config.size('max_position_embeddings') / original()));
      const factors = rope.list<number>('short_factor', plain.length);
      return {
        frequencies: plain.map((frequency, i) => frequency / factors[i]),
        magnitude: rope.number('attention_factor', Math.sqrt(1 + Math.log(stretch) / Math.log(original()))),
        longest: original(),
      };
    }
    default:
      return config.refuse(`the rotary scaling '${type}' is not supported`);
  }
}
