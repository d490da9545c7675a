// For `npm run test:cuda`: random weights of the real shapes, so that a GPU host needs no network.
const { Checkpoint } = require('../dist/lib/models/checkpoint.js');
const { Decoder, spelling } = require('../dist/lib/models/decoder.js');
const { timeEncoder, withRandomModel } = require('./guards.js');
const { race } = require('./measure.js');
const { python } = require('./python.js');

const MINILM = {
  model_class: 'BertForTokenClassification',
  config: { hidden_size: 384, intermediate_size: 1536, num_hidden_layers: 6 },
};
const LLAMA_8B = {
  model_class: 'LlamaForCausalLM',
  config: {
    vocab_size: 128_256,
    hidden_size: 4096,
    intermediate_size: 14_336,
    num_hidden_layers: 32,
    num_key_value_heads: 8,
    dtype: 'bfloat16',
  },
};

/** The passes of the published rule on five passages with three keywords. */
async function tracePasses(decoder) {
  const ids = (length) => Array.from({ length }, (_, i) => 2000 + i);
  const prompts = await decoder.forward(
    Array.from({ length: 5 }, () => ({ ids: ids(110) })),
    true,
  );
  await decoder.gradientNorms(
    prompts,
    prompts.map((segment) => ({ segment, position: 108, token: 9 })),
  );
  const tails = await decoder.forward(
    [0, 1, 2].flatMap(() => prompts.map((parent) => ({ ids: ids(2), parent }))),
    true,
  );
  for (let round = 0; round < 3; round++) {
    await decoder.gradientNorms(
      prompts,
      prompts.flatMap((prompt, i) => spelling(prompt, tails[5 * round + i], ids(3))),
    );
  }
  await Promise.all([decoder.release(tails[0]), decoder.release(prompts[0])]);
}

/** Without a GPU, the suite is rehearsed on the CPU with a toy in the large model's place. */
const device = process.env.RAGWARD_TEST_DEVICE ?? 'cuda';
const TOY = { hidden_size: 512, intermediate_size: 256, num_hidden_layers: 2, vocab_size: 4096 };
const llama = device === 'cpu' ? { ...LLAMA_8B, config: { ...LLAMA_8B.config, ...TOY } } : LLAMA_8B;

async function* gpu({ threads }) {
  yield* await withRandomModel(MINILM, async (folder) => {
    const rows = [];
    for (const texts of [10, 256]) {
      const peerMs = python('encoder', { folder, texts, tokens: 128, threads, device })['PyTorch bf16'];
      rows.push({
        path: `the encoder on ${device}, ${texts} × 128`,
        ms: await timeEncoder(folder, { device, threads }, texts, 128),
        peer: 'PyTorch bf16',
        peerMs,
        target: '2x',
      });
    }
    return rows;
  });
  yield await withRandomModel(llama, async (folder) => {
    const decoder = await Decoder.load(await Checkpoint.open(folder), true, { device });
    const { ms } = await race({ ms: () => tracePasses(decoder) }, { rounds: 3, time: 0 });
    await decoder.close();
    return { path: `a trace of five passages on ${device}, ${device === 'cpu' ? 'a toy' : '8B'}`, ms, target: '0.3 s' };
  });
}

module.exports = { gpu };
