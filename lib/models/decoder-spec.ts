import type { DecoderSpec } from '../../bindings/native.js';
import type { Config } from './config.js';
import { MOST_LAYERS, type Renames } from './encoder-spec.js';
import { readRotary } from './rotary.js';

type Settings = Record<string, unknown>;

interface Family {
  traits?: Partial<DecoderSpec>;
  /** Transformers omits from config.json whatever equals the family's default. */
  defaults?: Settings;
  /** The type of each layer, where config.json has no `layer_types`. */
  layerType?(config: Config, layer: number): string;
}

const FULL = 'full_attention';
const SLIDING = 'sliding_attention';
const LINEAR = 'linear_attention';

const slidingThroughout = (config: Config): string => (config.has('sliding_window') ? SLIDING : FULL);

const slidingLate = (config: Config, layer: number): string =>
  config.flag('use_sliding_window', false) && layer >= config.number('max_window_layers', 28) ? SLIDING : FULL;

const FAMILIES = new Map<string, Family>(
  Object.entries({
    llama: {},
    mistral: { defaults: { num_key_value_heads: 8, sliding_window: 4096 }, layerType: slidingThroughout },
    phi3: { defaults: { rms_norm_eps: 1e-5 }, layerType: slidingThroughout },
    qwen2: { layerType: slidingLate },
    qwen3: { traits: { normaliseHeads: true }, defaults: { head_dim: 128 }, layerType: slidingLate },
    gemma3_text: {
      traits: { normaliseHeads: true, sandwichNorms: true, normOffset: 1 },
      defaults: {
        vocab_size: 262_208,
        num_attention_heads: 8,
        num_key_value_heads: 4,
        head_dim: 256,
        query_pre_attn_scalar: 256,
        hidden_activation: 'gelu_pytorch_tanh',
        max_position_embeddings: 131_072,
        rope_theta: 1_000_000,
        rope_local_base_freq: 10_000,
        sliding_window: 4096,
        tie_word_embeddings: true,
      },
      layerType: (config, layer) => ((layer + 1) % config.size('sliding_window_pattern', 6) ? SLIDING : FULL),
    },
    qwen3_5_text: {
      traits: { normaliseHeads: true, gatedAttention: true, normOffset: 1 },
      defaults: { head_dim: 256, partial_rotary_factor: 0.25 },
      layerType: (config, layer) => ((layer + 1) % config.size('full_attention_interval', 4) ? LINEAR : FULL),
    },
  } satisfies Record<string, Family>),
);

/** Multimodal checkpoints keep their language model under one of these prefixes. */
export const DECODER_RENAMES: Renames = [[/^((language_)?model\.)+/, '']];

export function describeDecoder(outer: Config): Omit<DecoderSpec, 'gradients'> {
  const inner = outer.has('text_config') ? outer.section('text_config') : outer;
  const type = inner.text('model_type', `${outer.text('model_type')}_text`);
  const family =
    FAMILIES.get(type) ??
    outer.refuse(
      `the architecture ${outer.raw.architectures ?? type} (${type}) is not supported. Use one of ${[...FAMILIES.keys()].join(', ')}`,
    );
  const config = inner.withDefaults(family.defaults ?? {});
  for (const key of ['attn_logit_softcapping', 'final_logit_softcapping', 'use_bidirectional_attention']) {
    if (config.raw[key]) config.refuse(`${key} is not supported`);
  }
  if (outer.has('quantization_config')) outer.refuse('it is quantised. Use the unquantised checkpoint');

  const hidden = config.size('hidden_size');
  const heads = config.size('num_attention_heads');
  const kvHeads = config.size('num_key_value_heads', heads);
  if (heads % kvHeads !== 0) config.refuse('its heads are not a multiple of its key-value heads');
  const headDim = config.size('head_dim', hidden / heads, 4096);
  const layers = config.size('num_hidden_layers', undefined, MOST_LAYERS);
  const pattern = Array.from({ length: layers }, (_, layer) => family.layerType?.(config, layer) ?? FULL);
  const types = config.list('layer_types', layers, pattern);
  for (const kind of types)
    if (![FULL, SLIDING, LINEAR].includes(kind)) config.refuse(`${kind} layers are not supported`);
  const theta = config.number('rope_theta', 10_000);
  const rotary = readRotary(config, headDim, FULL, theta);
  return {
    ...{ hidden, heads, kvHeads, headDim, layers },
    vocabulary: config.size('vocab_size'),
    intermediate: config.size('intermediate_size'),
    maxLength: Math.min(config.size('max_position_embeddings', 2048), rotary.longest),
    eps: config.number('rms_norm_eps', 1e-6),
    activation: config.text('hidden_activation', config.text('hidden_act', 'silu')),
    attentionScale: config.size('query_pre_attn_scalar', headDim) ** -0.5,
    embeddingScale: type === 'gemma3_text' ? Math.sqrt(hidden) : 1,
    tiedHead: outer.flag('tie_word_embeddings', config.flag('tie_word_embeddings', false)),
    frequencies: rotary.frequencies,
    localFrequencies: readRotary(config, headDim, SLIDING, config.number('rope_local_base_freq', theta)).frequencies,
    rotaryMagnitude: rotary.magnitude,
    windows: types.map((kind) => (kind === SLIDING ? config.size('sliding_window') : 0)),
    recurrent: types.map((kind) => Number(kind === LINEAR)),
    ...(types.includes(LINEAR) && deltaNet(config)),
    ...{ normOffset: 0, normaliseHeads: false, sandwichNorms: false, gatedAttention: false },
    ...family.traits,
  };
}

function deltaNet(config: Config): Partial<DecoderSpec> {
  return {
    linearKeyHeads: config.size('linear_num_key_heads', 16),
    linearValueHeads: config.size('linear_num_value_heads', 32),
    linearKeyDim: config.size('linear_key_head_dim', 128),
    linearValueDim: config.size('linear_value_head_dim', 128),
    linearConvolution: config.size('linear_conv_kernel_dim', 4),
  };
}

/** How many numbers the model holds, near enough to refuse one that cannot fit before its weights are fetched. */
export function decoderWeightCount(spec: Omit<DecoderSpec, 'gradients'>): number {
  const attention = 2 * (spec.heads + spec.kvHeads) * spec.headDim;
  return spec.hidden * (spec.layers * (attention + 3 * spec.intermediate) + 1.5 * spec.vocabulary);
}
