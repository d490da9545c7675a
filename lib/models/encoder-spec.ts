import type { EncoderSpec } from '../../bindings/native.js';
import type { Config } from './config.js';
import { readRotary } from './rotary.js';

export type Renames = [pattern: RegExp, replacement: string][];

export interface EncoderDescription {
  spec: EncoderSpec;
  /** From the checkpoint's tensor names to BERT's (or ModernBERT's), which the native core reads. */
  renames: Renames;
  head: 'token' | 'sequence' | 'none';
}

type Body = Omit<EncoderSpec, 'labels' | 'pooling'> & { renames?: Renames };

export const MOST_LAYERS = 512;

const COMMON_RENAMES: Renames = [
  [/^(bert|roberta|distilbert|deberta|model)\./, ''],
  [/\.gamma$/, '.weight'],
  [/\.beta$/, '.bias'],
  [/^(pooler\.dense|classifier\.dense|pre_classifier)\./, 'head.dense.'],
  [/^classifier\.out_proj\./, 'classifier.'],
];

function bert(config: Config): Body {
  const kind = config.text('position_embedding_type', 'absolute');
  if (kind !== 'absolute') config.refuse(`the position embedding '${kind}' is not supported`);
  const positions = config.size('max_position_embeddings', 512);
  return {
    family: 'bert',
    vocabulary: config.size('vocab_size'),
    hidden: config.size('hidden_size'),
    intermediate: config.size('intermediate_size'),
    layers: config.size('num_hidden_layers', undefined, MOST_LAYERS),
    heads: config.size('num_attention_heads'),
    eps: config.number('layer_norm_eps', 1e-12),
    activation: config.text('hidden_act', 'gelu'),
    headActivation: 'tanh',
    types: config.number('type_vocab_size', 2),
    maxLength: positions,
    positions,
    positionOffset: 0,
  };
}

function roberta(config: Config): Body {
  const body = bert(config);
  const positionOffset = config.number('pad_token_id', 1) + 1;
  // Its checkpoints may carry an unused pooler beside the head's own dense layer.
  const renames: Renames = [[/^roberta\.pooler\./, 'unused.']];
  return { ...body, positionOffset, maxLength: body.maxLength - positionOffset, renames };
}

function distilbert(config: Config): Body {
  const positions = config.size('max_position_embeddings', 512);
  return {
    family: 'bert',
    vocabulary: config.size('vocab_size'),
    hidden: config.size('dim'),
    intermediate: config.size('hidden_dim'),
    layers: config.size('n_layers', undefined, MOST_LAYERS),
    heads: config.size('n_heads'),
    eps: 1e-12,
    activation: config.text('activation', 'gelu'),
    headActivation: 'relu',
    types: 0,
    maxLength: positions,
    positions,
    positionOffset: 0,
    renames: [
      [/transformer\.layer/, 'encoder.layer'],
      [/q_lin/, 'self.query'],
      [/k_lin/, 'self.key'],
      [/v_lin/, 'self.value'],
      [/out_lin/, 'output.dense'],
      [/sa_layer_norm/, 'attention.output.LayerNorm'],
      [/ffn\.lin1/, 'intermediate.dense'],
      [/ffn\.lin2/, 'output.dense'],
      [/output_layer_norm/, 'output.LayerNorm'],
    ],
  };
}

function deberta(config: Config): Body {
  const body = bert(config);
  const relative = config.flag('relative_attention', false);
  const terms = String(config.raw.pos_att_type).toLowerCase();
  if (relative && !(terms.includes('c2p') && terms.includes('p2c'))) {
    config.refuse('its pos_att_type must hold both c2p and p2c');
  }
  const farthest = config.number('max_relative_positions', -1);
  return {
    ...body,
    maxLength: Math.min(body.maxLength, 4096),
    eps: config.number('layer_norm_eps', 1e-7),
    types: config.number('type_vocab_size', 0),
    headActivation: config.text('pooler_hidden_act', 'gelu'),
    positions: config.flag('position_biased_input', true) ? body.positions : 0,
    relativePositions: !relative ? 0 : farthest < 1 ? body.maxLength : farthest,
    positionBuckets: config.number('position_buckets', -1),
    normaliseRelative: config.text('norm_rel_ebd', 'none').includes('layer_norm'),
    sharePositionWeights: config.flag('share_att_key', false),
    convolution: config.number('conv_kernel_size', 0),
    convolutionActivation: config.text('conv_act', 'tanh'),
    renames: [[/(query|key|value)_proj/, '$1']],
  };
}

function modernbert(config: Config): Body {
  const { vocabulary, hidden, intermediate, layers, heads } = bert(config);
  const every = config.size('global_attn_every_n_layers', 3);
  const pattern = Array.from({ length: layers }, (_, i) => (i % every ? 'sliding_attention' : 'full_attention'));
  const window = Math.floor(config.size('local_attention', 128) / 2) + 1;
  const frequencies = (type: string, key: string, theta: number): number[] =>
    readRotary(config, hidden / heads, type, config.number(key, theta)).frequencies;
  return {
    family: 'modernbert',
    ...{ vocabulary, hidden, intermediate, layers, heads },
    maxLength: config.size('max_position_embeddings', 8192),
    eps: config.number('norm_eps', 1e-5),
    activation: config.text('hidden_activation', 'gelu'),
    headActivation: config.text('classifier_activation', 'gelu'),
    types: 0,
    windows: config.list('layer_types', layers, pattern).map((type) => (type === 'full_attention' ? 0 : window)),
    frequencies: frequencies('full_attention', 'global_rope_theta', 160_000),
    localFrequencies: frequencies('sliding_attention', 'local_rope_theta', 10_000),
  };
}

const FAMILIES = new Map(
  Object.entries({ bert, distilbert, roberta, 'xlm-roberta': roberta, 'deberta-v2': deberta, modernbert }),
);

export function describeEncoder(config: Config): EncoderDescription {
  const type = config.text('model_type');
  const architecture = String(config.raw.architectures ?? type);
  const family =
    FAMILIES.get(type) ??
    config.refuse(
      `the architecture ${architecture} (${type}) is not supported. Use one of ${[...FAMILIES.keys()].join(', ')}`,
    );
  const { renames = [], ...body } = family(config);
  if (body.hidden % body.heads !== 0) config.refuse('its hidden size is not a multiple of its heads');
  if (body.maxLength < 8) config.refuse('it has too few positions');

  const head = /ForSequenceC/.test(architecture) ? 'sequence' : /ForTokenC/.test(architecture) ? 'token' : 'none';
  const isModern = body.family === 'modernbert';
  const pooled = isModern && config.text('classifier_pooling', 'cls') === 'mean' ? 'mean' : 'first';
  return {
    head,
    renames: [...renames, ...COMMON_RENAMES],
    spec: {
      ...body,
      labels: head === 'none' ? 0 : labelNames(config).length,
      pooling: head === 'sequence' ? pooled : 'none',
      headActivation: head === 'sequence' || isModern ? body.headActivation : 'none',
    },
  };
}

/** By class index. Transformers leaves the default two out of the config. */
export function labelNames(config: Config): string[] {
  const names = config.section('id2label');
  const count = Object.keys(names.raw).length || config.size('num_labels', 2, 1000);
  return Array.from({ length: count }, (_, index) => names.text(String(index), `LABEL_${index}`));
}
