// Other makers' guards: random weights of the real shapes, the same on both sides.
const { mkdtempSync, rmSync } = require('node:fs');
const { tmpdir } = require('node:os');
const { join } = require('node:path');
const { Checkpoint } = require('../dist/lib/models/checkpoint.js');
const { Encoder } = require('../dist/lib/models/encoder.js');
const { race } = require('./measure.js');
const { python } = require('./python.js');

const SHAPES = {
  'DeBERTa-v3-base': {
    layerWeights: 12 * 12 * 768 * 768,
    model_class: 'DebertaV2ForSequenceClassification',
    config: {
      ...{
        hidden_size: 768,
        intermediate_size: 3072,
        num_hidden_layers: 12,
        num_attention_heads: 12,
        pooler_hidden_size: 768,
      },
      ...{ relative_attention: true, position_buckets: 256, share_att_key: true, norm_rel_ebd: 'layer_norm' },
      ...{ pos_att_type: ['p2c', 'c2p'], position_biased_input: false },
    },
  },
  'ModernBERT-base': {
    layerWeights: 22 * (4 * 768 + 3 * 1152) * 768,
    model_class: 'ModernBertForSequenceClassification',
    config: {},
  },
};

async function withRandomModel({ model_class, config }, work) {
  const folder = mkdtempSync(join(tmpdir(), 'ragward-bench-'));
  python('make_model', { folder, model_class, config });
  return work(folder).finally(() => rmSync(folder, { recursive: true }));
}

async function timeEncoder(model, options, texts, tokens) {
  const encoder = await Encoder.load(await Checkpoint.open(model), options);
  const sequences = Array.from({ length: texts }, () => ({ ids: Array.from({ length: tokens }, (_, i) => 2000 + i) }));
  const { ms } = await race({ ms: () => encoder.run(sequences) }, { rounds: 3, time: 0 });
  await encoder.close();
  return ms;
}

async function* guards({ threads, peak }) {
  for (const [name, shape] of Object.entries(SHAPES)) {
    yield* await withRandomModel(shape, async (folder) => {
      const peers = python('encoder', { folder, texts: 10, tokens: 128, threads, onnx: true });
      const fastest = (names) =>
        names.map((peer) => ({ peer, peerMs: peers[peer] })).sort((a, b) => a.peerMs - b.peerMs)[0];
      const row = async (precision, names) => {
        const ms = await timeEncoder(folder, { precision, threads }, 10, 128);
        // A bf16 product runs at half the int8 peak.
        const share = (2 * 1280 * shape.layerWeights * (precision === 'bf16' ? 2 : 1)) / ms / peak();
        return { path: `${name}, ${precision}, 10 × 128`, ms, ...fastest(names), target: '2x', share };
      };
      return [await row('bf16', ['PyTorch bf16', 'ONNX Runtime fp32']), await row('int8', Object.keys(peers))];
    });
  }
}

module.exports = { guards, timeEncoder, withRandomModel };
